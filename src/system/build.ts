/** A hash of this build's code, which `scripts/bundle.js` fills in. A build without one keeps no cache. */
export const BUILD: string = '';

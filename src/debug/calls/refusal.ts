/** Why a call cannot be made. The message completes "cannot call NAME: ". */
export class Refusal extends Error {}

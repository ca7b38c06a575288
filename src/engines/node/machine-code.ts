/** Bytes from lines of hex, each of which may end in a `;` comment. An interpolated number is a 64-bit address. */
export function machineCode(lines: TemplateStringsArray, ...parts: (number | string)[]): Uint8Array {
  const inHex = (part: number | string): string =>
    typeof part === 'string' ? part : Buffer.from(BigInt64Array.of(BigInt(part)).buffer).toString('hex');
  return Buffer.from(String.raw(lines, ...parts.map(inHex)).replace(/;.*|\s/g, ''), 'hex');
}

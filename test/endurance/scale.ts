/** `REDWARF_ENDURANCE=0.1` does a tenth of the work. */
export const scaled = (count) => Math.max(1, Math.round(count * Number(process.env.REDWARF_ENDURANCE ?? 1)));

/** For our own processes: their work is over before deep inlining pays for its compile time, a fifth of all CPU time. */
export const LITTLE_INLINING = '--max-inlined-bytecode-size=60';

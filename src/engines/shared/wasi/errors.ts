import { constants } from 'node:os';

/** WASI's `errno` values in order, from 1, without their `E`. */
const NAMES = `2BIG ACCES ADDRINUSE ADDRNOTAVAIL AFNOSUPPORT AGAIN ALREADY BADF BADMSG BUSY CANCELED CHILD CONNABORTED
  CONNREFUSED CONNRESET DEADLK DESTADDRREQ DOM DQUOT EXIST FAULT FBIG HOSTUNREACH IDRM ILSEQ INPROGRESS INTR INVAL IO
  ISCONN ISDIR LOOP MFILE MLINK MSGSIZE MULTIHOP NAMETOOLONG NETDOWN NETRESET NETUNREACH NFILE NOBUFS NODEV NOENT NOEXEC
  NOLCK NOLINK NOMEM NOMSG NOPROTOOPT NOSPC NOSYS NOTCONN NOTDIR NOTEMPTY NOTRECOVERABLE NOTSOCK NOTSUP NOTTY NXIO
  OVERFLOW OWNERDEAD PERM PIPE PROTO PROTONOSUPPORT PROTOTYPE RANGE ROFS SPIPE SRCH STALE TIMEDOUT TXTBSY XDEV NOTCAPABLE`
  .split(/\s+/)
  .map((name) => `E${name}`);

/** Ends a WASI call with an error, in the shape of those that `node:fs` throws. */
export function fail(code: string, errno?: number): never {
  throw { code, errno };
}

/** The WASI number of what a call threw. Anything but a system's error is thrown on. */
export function errorNumber(error: unknown): number {
  const { code = '', errno } = error as NodeJS.ErrnoException;
  if (NAMES.includes(code)) return NAMES.indexOf(code) + 1;
  // A size or an offset that Node will not pass on.
  if (code === 'ERR_OUT_OF_RANGE') return NAMES.indexOf('EINVAL') + 1;
  if (errno === undefined) throw error;
  const position = NAMES.findIndex((name) => constants.errno[name as 'EIO'] === -errno);
  return (position >= 0 ? position : NAMES.indexOf('EIO')) + 1;
}

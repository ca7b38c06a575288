import { assignableForm } from './assignable.js';
import { FLAT_FORMS } from './flat.js';
import { guestForm } from './guest.js';
import { hostForm } from './host.js';
import { throughRecord } from './through-record.js';

export const POINTER_FORMS = {
  host: hostForm,
  guest: guestForm,
  guestByRecord: throughRecord(guestForm),
  assignable: assignableForm,
  ...FLAT_FORMS,
};

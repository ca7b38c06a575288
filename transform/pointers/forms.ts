import { assignableForm } from './assignable.js';
import { FLAT_FORMS } from './flat.js';
import { guestForm } from './guest.js';
import { hostForm } from './host.js';

export const POINTER_FORMS = { host: hostForm, guest: guestForm, assignable: assignableForm, ...FLAT_FORMS };

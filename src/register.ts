// node --import redwarf/register app.js
import { installHooks } from './engines/node/hooks.js';

installHooks();

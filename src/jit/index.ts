export { EnvironmentError } from '../errors.js';
export { type RegisteredImage, registerImage } from './register.js';

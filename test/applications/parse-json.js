// An ordinary user of web-tree-sitter. Its arguments are the folders of that package and of a grammar.
import { pathToFileURL } from 'node:url';

const [library, grammar] = process.argv.slice(2);
const { Language, Parser } = await import(pathToFileURL(`${library}/debug/web-tree-sitter.js`));
await Parser.init();
const parser = new Parser();
parser.setLanguage(await Language.load(`${grammar}/tree-sitter-json.wasm`));
console.log(parser.parse('{"answer": [42, true]}').rootNode.toString());

import { writeFileSync } from 'node:fs';
import { join, parse } from 'node:path';
import type { MachineImage } from '../../engines/shared/machine/machine.js';
import { ET } from '../../read/elf/constants.js';

const E_TYPE = 16;

/** An ELF file for each module. The debugger starts with the first, and takes any later ones for shared libraries. */
export class ImageFiles {
  readonly first: string[];
  private readonly paths: string[] = [];

  constructor(
    private readonly images: MachineImage[],
    private readonly folder: string,
  ) {
    this.first = this.all;
  }

  get all(): string[] {
    return this.images.map((_, position) => this.pathOf(position));
  }

  /** "Library List Format" in GDB's manual. Each lies at its own addresses, which LLDB can be told only in the SVR4 form. */
  libraryList(isSvr4: boolean): Buffer {
    const [list, contents] = isSvr4
      ? ['library-list-svr4', ' l_addr="0x0">']
      : ['library-list', '><section address="0"/>'];
    // LLDB also drops what the list leaves out.
    const names = this.all
      .slice(isSvr4 ? 1 : this.first.length)
      .map((path) => path.replace(/[&<"]/g, (char) => `&#${char.charCodeAt(0)};`));
    return Buffer.from(
      `<${list}>${names.map((name) => `<library name="${name}"${contents}</library>`).join('')}</${list}>`,
    );
  }

  private pathOf(position: number): string {
    if (this.paths[position] === undefined) {
      const { elf, name = 'module' } = this.images[position];
      const file = `${parse(name).name.replace(/[^\w.-]/g, '_')}${position > 0 ? `-${position}` : ''}.wasm.elf`;
      this.paths[position] = join(this.folder, file);
      // LLDB would take another executable for the program, and forget the rest.
      const bytes =
        position > 0 ? Buffer.concat([elf.subarray(0, E_TYPE), Buffer.of(ET.dyn), elf.subarray(E_TYPE + 1)]) : elf;
      writeFileSync(this.paths[position], bytes, { mode: 0o755 });
    }
    return this.paths[position];
  }
}

//! Links the runtime and `redwarf.h` into the compiler, for its JIT.
use std::{env, process::Command};

fn main() {
    let out = env::var("OUT_DIR").unwrap();
    for (source, object) in [("runtime.c", "runtime.o"), ("../../include/redwarf.h", "redwarf.o")] {
        let object = format!("{out}/{object}");
        let flags = ["-O1", "-fPIC", "-DREDWARF_IMPLEMENTATION", "-x", "c", "-c", source, "-o", &object];
        assert!(Command::new("cc").args(flags).status().unwrap().success());
        println!("cargo:rerun-if-changed={source}");
        println!("cargo:rustc-link-arg={object}");
    }
    // The JIT finds the runtime's symbols with `dlsym`.
    println!("cargo:rustc-link-arg=-rdynamic");
    println!("cargo:rustc-link-arg=-lc");
}

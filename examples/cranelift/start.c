// The `main` of a program that is linked from a compiled module and runtime.c.
void wasm_enter(void);

int main(void) { wasm_enter(); }

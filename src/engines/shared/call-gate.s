# The source of the bytes in call-gate.ts: void gate(struct block *), in the x86-64 C convention. It loads every
# register that any engine's convention uses from the block, calls the block's target, and stores the results.
        .intel_syntax noprefix
        .section gate, "ax"
        push    rbp
        .byte   0x48, 0x8b, 0xec                # mov rbp, rsp. In its usual encoding, LLDB would ignore the unwind rows
        .irp    register, rbx, r12, r13, r14, r15, rdi
        push    \register
        .endr
        # V8's collector follows the frame pointers, and must know each return address. It takes this for a Wasm
        # frame whose caller is the interrupted function, and so never sees the debugger's frames.
        lea     rax, [rip + 3f]
        push    rax
        push    qword ptr [rdi + 8]             # block.frame
        mov     rbp, rsp
        push    8                               # the mark of a Wasm frame
        push    qword ptr [rdi + 56]            # its instance, as in rsi
        push    0
        push    0
        mov     rcx, [rdi + 16]                 # block.stackWords, which is even
        jrcxz   2f
1:      push    qword ptr [rdi + 8 * rcx + 264]
        loop    1b
2:      mov     r11, rdi
        .irp    number, 0, 1, 2, 3, 4, 5, 6, 7
        movups  xmm\number, [r11 + 112 + 16 * \number]
        .endr
        place = 24
        .irp    register, rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r13, r14
        mov     \register, [r11 + place]
        place = place + 8
        .endr
        call    [r11]                           # block.target
3:      add     rbp, 64
        lea     rsp, [rbp - 48]
        pop     rdi
        mov     [rdi + 104], rax
        movups  [rdi + 240], xmm0
        movups  [rdi + 256], xmm1
        .irp    register, r15, r14, r13, r12, rbx, rbp
        pop     \register
        .endr
        ret

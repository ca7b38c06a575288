# The source of the bytes in routines.ts, a section for each. A routine finds its constants right after its code.
        .intel_syntax noprefix

# A JitCodeEventHandler. V8 calls it inside its logger, where JavaScript may not run.
        .section logEvent, "ax"
        cmp     dword ptr [rdi + 4], 2          # event.code_type is WASM_CODE
        jne     1f
        mov     rdx, [rip + .Llog]
        mov     rcx, [rdx]                      # log.next
        cmp     rcx, [rdx + 8]                  # log.end
        jae     1f
        mov     eax, [rdi]                      # event.type
        mov     [rcx], eax
        mov     eax, [rdi + 16]                 # event.code_len
        mov     [rcx + 4], eax
        mov     rax, [rdi + 8]                  # event.code_start
        mov     [rcx + 8], rax
        mov     eax, [rdi + 48]                 # event.line_info.offset
        mov     [rcx + 16], eax
        mov     eax, [rdi + 56]                 # event.line_info.pos
        mov     [rcx + 20], eax
        add     qword ptr [rdx], 24
1:      ret
.Llog:

# Makes a global handle of a property of globalThis. A local handle lasts for one call from JavaScript, so one routine
# has to do both. Its argument is { env, value, getGlobal, getProperty, isolate, globalize, takesObject, name }.
        .section globalize, "ax"
        push    rbx
        mov     rbx, rdi
        mov     rdi, [rbx]
        lea     rsi, [rbx + 8]
        call    [rbx + 16]                      # getGlobal(env, &value)
        mov     rdi, [rbx]
        mov     rsi, [rbx + 8]
        lea     rdx, [rbx + 56]
        lea     rcx, [rbx + 8]
        call    [rbx + 24]                      # getProperty(env, value, name, &value)
        mov     rdi, [rbx + 32]
        mov     rsi, [rbx + 8]
        cmp     byte ptr [rbx + 48], 0
        cmovne  rsi, [rsi]
        call    [rbx + 40]                      # globalize(isolate, takesObject ? *value : value)
        pop     rbx
        ret

# Replaces the far jump to a builtin that throws a trap. It has no room for a constant after it.
        .section trapStub, "ax"
        movabs  rax, 0                          # the address of a stopIfDebugged
        call    rax
        int3
        jmp     rcx

# Goes on to the builtin: by way of its caller's int3 only if a debugger has a breakpoint on the JIT interface.
        .section stopIfDebugged, "ax"
        mov     rcx, [rip + .Lbuiltin]
        mov     rax, [rip + .Lbuiltin + 8]      # __jit_debug_register_code
        cmp     byte ptr [rax], 0xcc
        jne     1f
        ret
1:      pop     rax
        jmp     rcx
.Lbuiltin:

# A handler of SIGILL that makes the call whose opcode was replaced by 0x06.
        .section resumeCall, "ax"
        mov     r8, rdx                         # the ucontext_t
        xor     eax, eax                        # V8 may put a protection key on its code, and a handler starts
        cpuid                                   # without the right to read it
        cmp     eax, 7
        jb      1f
        mov     eax, 7
        xor     ecx, ecx
        cpuid
        test    cl, 16                          # OSPKE
        jz      1f
        xor     eax, eax
        xor     ecx, ecx
        cdq
        wrpkru                                  # the kernel restores this, and rbx, on return
1:      mov     rax, [r8 + 168]                 # rip
        cmp     byte ptr [rax], 6
        jne     2f
        movsxd  rsi, dword ptr [rax + 1]
        add     rax, 5
        sub     qword ptr [r8 + 160], 8         # rsp
        mov     rcx, [r8 + 160]
        mov     [rcx], rax
        add     rax, rsi
        mov     [r8 + 168], rax
        ret
2:      xor     esi, esi                        # signal(SIGILL, SIG_DFL): the instruction now ends the process
        jmp     [rip + .Lsignal]
.Lsignal:

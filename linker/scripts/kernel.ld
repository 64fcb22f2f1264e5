/* From the bottom of RAM: code, data, zeroed data, an unmapped guard, the stack, the samples and
   the heap. */
PROVIDE(__stack_bytes = 1M);
PROVIDE(__handler_stack_bytes = 64K);
PROVIDE(__samples_bytes = 32K);

PHDRS
{
  code PT_LOAD FLAGS(5);
  data PT_LOAD FLAGS(6);
  note PT_NOTE FLAGS(4);
}

SECTIONS
{
  . = __ram_start;
  /* A raw image is entered at its first byte. */
  .text : { __image_start = .; KEEP(*(.text.boot)) *(.text .text.*) __code_end = .; } :code
  .note.boot : ALIGN(4) { KEEP(*(.note.boot)) } :code :note
  .machine : ALIGN(8) { __machine = .; /* The machine. */ } :code
  .rodata : ALIGN(16) { *(.rodata .rodata.* .srodata .srodata.*) } :code

  /* A target that links as PIE leaves these for the boot code to apply. */
  .rela.dyn : ALIGN(8) { __relocations_start = .; *(.rela.dyn) __relocations_end = .; } :code
  .dynsym : { *(.dynsym) } :code
  .dynstr : { *(.dynstr) } :code
  .hash : { *(.hash) } :code
  .gnu.hash : { *(.gnu.hash) } :code

  . = ALIGN(4096);
  .dynamic : { *(.dynamic) } :data
  .got : { *(.got .got.*) } :data
  .data : ALIGN(16) { __data_start = .; *(.data .data.* .sdata .sdata.*) } :data
  __data_in_flash = __data_start;
  /* Sections that the user names land here, before the zeroed data. */
  .bss (NOLOAD) : ALIGN(16)
  {
    __bss_start = .;
    /* What the harness changes as it runs. The rest is a benchmark's to find fresh. */
    *(.bss.barebench .bss.barebench.*)
    . = ALIGN(16);
    __own_bss_end = .;
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(16);
    __bss_end = .;
    __statics_end = .;
  } :data

  /* Handlers have stacks of their own, because the main one may be what failed. */
  .stacks (NOLOAD) : ALIGN(4096)
  {
    . += __handler_stack_bytes;
    __interrupt_stack_top = .;
    . += __handler_stack_bytes;
    __fault_stack_top = .;
    /* An MPU guards only a block that is aligned to its size. */
    . = ALIGN(__guard_bytes);
    __guard_start = .;
    . += __guard_bytes;
    __stack_limit = .;
    . += __stack_bytes;
    __stack_top = .;
    __samples_start = .;
    . += __samples_bytes;
    __heap_start = .;
  } :NONE
  __heap_end = . + (__ram_end - ABSOLUTE(.));
}

ASSERT(__heap_start <= __ram_end, "the image's code, statics and stack do not fit in the board's RAM")

/* In the flash: vectors, code, constants, and the first values of the data.
   From the bottom of RAM: the stack, data, zeroed data, the samples and the heap. So the stack
   overflows out of the RAM, which faults even on a core that cannot protect memory. */

/* A fault is reported from here down, over the top of a stack that nothing needs any more. */
__fault_stack_bytes = 256;
/* Even with no allocator, the heap holds the bookmark that outlasts a reset. */
__least_heap_bytes = 16;
__spare_bytes = __ram_end - __ram_start - __fault_stack_bytes - __samples_bytes - __least_heap_bytes
  - SIZEOF(.data) - SIZEOF(.bss) - SIZEOF(.uninit) - MAX(ALIGNOF(.data), ALIGNOF(.bss));
/* The stack takes what the statics leave, but for a quarter if there is a heap. */
PROVIDE(__stack_bytes = __spare_bytes > __ram_end ? 0 : MIN(1M, __spare_bytes / 4 * (4 - __has_heap)) & ~63);

SECTIONS
{
  .text __flash_start :
  {
    __image_start = .;
    KEEP(*(.vectors)) KEEP(*(.vectors.own)) KEEP(*(.vectors.unhandled))
    /* Code keeps out of the addresses that stand for a null pointer. */
    . = . == __image_start ? . : ALIGN(1K);
    KEEP(*(.text.boot))
    *(.text .text.*)
    __code_end = .;
  }
  .machine : ALIGN(8) { __machine = .; /* The machine. */ }
  .rodata : ALIGN(16) { *(.rodata .rodata.* .srodata .srodata.*) . = ALIGN(16); }
  __data_in_flash = .;

  .stack __ram_start (NOLOAD) : AT(__ram_start)
  {
    __stack_limit = .;
    . += __stack_bytes;
    __stack_top = .;
    . += __fault_stack_bytes;
    __fault_stack_top = .;
  }
  __guard_start = __ram_start - __guard_bytes;
  .data : AT(__data_in_flash) ALIGN(16) { __data_start = .; *(.data .data.* .sdata .sdata.*) }
  /* Sections that the user names land here, and are copied with the data. */
  .bss (NOLOAD) : AT(ADDR(.bss)) ALIGN(16)
  {
    __bss_start = .;
    /* What the harness changes as it runs. The rest is a benchmark's to find fresh. */
    *(.bss.barebench)
    . = ALIGN(16);
    __own_bss_end = .;
    *(.bss .bss.* .sbss .sbss.* COMMON)
    . = ALIGN(16);
    __bss_end = .;
  }
  .uninit (NOLOAD) : ALIGN(16) { *(.uninit .uninit.*) . = ALIGN(16); __statics_end = .; }
  .samples (NOLOAD) : ALIGN(16) { __samples_start = .; . += __samples_bytes; __heap_start = .; }
  __heap_end = . + (__ram_end - ABSOLUTE(.));
}

ASSERT(__data_in_flash + (__bss_start - __data_start) <= __flash_end,
  "the image does not fit in the board's flash: split the benchmark file, or optimise for size")
ASSERT(__heap_start <= __ram_end && __stack_bytes >= 1K,
  "the image's statics and stack do not fit in the board's RAM")

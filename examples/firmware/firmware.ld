/* QEMU's virt machine. It loads the ELF file and clears .bss itself. */
ENTRY(reset)

SECTIONS
{
  . = 0x40100000;
  .text : { KEEP(*(.vectors)) *(.text .text.*) }
  .rodata : { *(.rodata .rodata.*) }
  .data : { *(.data .data.*) }
  .bss : { *(.bss .bss.*) }
  .stacks (NOLOAD) : ALIGN(8) { . += 16K; irq_stack = .; . += 128K; main_stack = .; }
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}

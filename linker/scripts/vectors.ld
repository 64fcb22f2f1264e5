/* For a core that starts from a table at a fixed address outside the image's RAM. */
PHDRS
{
  vectors PT_LOAD FLAGS(4);
}

SECTIONS
{
  .vectors __vectors_start : { KEEP(*(.vectors)) } :vectors
}

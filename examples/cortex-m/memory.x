/* An nRF52840 has its memory at these addresses, and so has QEMU's mps2-an386. */
MEMORY
{
  FLASH : ORIGIN = 0x00000000, LENGTH = 256K
  RAM : ORIGIN = 0x20000000, LENGTH = 16K
}

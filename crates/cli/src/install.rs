//! The programs that the command needs, and what installs each on the user's system.

use crate::os::{self, Installer};

#[derive(Clone, Copy)]
pub(crate) enum Package {
    /// QEMU, with the package name that every release of Debian and Ubuntu knows for the emulator in
    /// question.
    Qemu(&'static str),
    /// Verilator, with a C++ compiler and Make.
    Verilator,
    /// Something that most systems come with, and all others call by this name.
    Common(&'static str),
    /// GRUB, with all that `grub-mkrescue` needs for BIOS and UEFI.
    Grub,
}

impl Package {
    /// A sentence that says how to install the package on this system.
    pub(crate) fn remedy(self) -> String {
        self.remedy_with(os::installer())
    }

    fn remedy_with(self, installer: Installer) -> String {
        use Installer::{Apt, Dnf, Homebrew, Pacman, Winget};
        let names = match (self, installer) {
            (Self::Common(name), _) | (Self::Qemu(name), Apt) => name,
            (Self::Qemu(_), Dnf | Homebrew) => "qemu",
            (Self::Qemu(_), Pacman) => "qemu-full",
            (Self::Qemu(_), Winget) => {
                r"SoftwareFreedomConservancy.QEMU, and add C:\Program Files\qemu to your PATH"
            }
            (Self::Verilator, Apt) => "verilator g++ make",
            (Self::Verilator, Dnf) => "verilator gcc-c++ make",
            (Self::Verilator, Pacman) => "verilator gcc make",
            (Self::Verilator, Homebrew) => "verilator",
            (Self::Grub, Apt) => "grub-common grub-pc-bin grub-efi-amd64-bin xorriso mtools",
            (Self::Grub, Dnf) => {
                "grub2-tools-extra grub2-pc-modules grub2-efi-x64-modules xorriso mtools"
            }
            (Self::Grub, Pacman) => "grub libisoburn mtools",
            (Self::Verilator | Self::Grub, Winget) => {
                return "Run this command on Linux, for example in WSL".to_owned();
            }
            (Self::Grub, Homebrew) => {
                return "Run this command on Linux, for example in a container".to_owned();
            }
        };
        let command = match installer {
            Apt => "sudo apt-get install",
            Dnf => "sudo dnf install",
            Pacman => "sudo pacman -S",
            Homebrew => "brew install",
            Winget => "winget install",
        };
        format!("Install it with: {command} {names}")
    }
}

#[test]
fn a_remedy_names_the_systems_own_installer_and_no_other() {
    let programs = ["apt-get", "dnf", "pacman", "brew", "winget"];
    let installers = [
        Installer::Apt,
        Installer::Dnf,
        Installer::Pacman,
        Installer::Homebrew,
        Installer::Winget,
    ];
    for (own, installer) in programs.into_iter().zip(installers) {
        let remedy = Package::Qemu("qemu-system-arm").remedy_with(installer);
        let named: Vec<_> = programs
            .into_iter()
            .filter(|program| remedy.contains(program))
            .collect();
        assert_eq!(named, [own], "{remedy}");
        assert_eq!(remedy.contains("qemu-system-arm"), own == "apt-get");
    }
}

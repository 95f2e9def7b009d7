//! The header that every Mach-O file starts with, and the load commands after it.

use object::read::macho::{LoadCommandData, MachHeader};
use object::{LittleEndian as LE, macho};

use crate::base::sys::Bytes;
use crate::macho::arch::Cpu;
use crate::macho::model::version::Version;

/// Gives the header, and the load commands.
pub fn commands(
    bytes: Bytes<'_>,
) -> object::Result<(&macho::MachHeader64<LE>, Vec<LoadCommandData<'_, LE>>)> {
    let header = macho::MachHeader64::<LE>::parse(bytes, 0)?;
    let commands = header.load_commands(header.endian()?, bytes, 0)?;
    Ok((header, commands.collect::<object::Result<_>>()?))
}

pub struct Header<'a> {
    pub file_type: u32,
    pub flags: u32,
    cpu: u32,
    pub commands: Vec<LoadCommandData<'a, LE>>,
}

/// The systems that a file says it is for.
#[derive(Clone, Copy, Default)]
pub enum Platform {
    #[default]
    Any,
    /// With the oldest version that can run it.
    MacOs(Version),
    Other,
}

impl<'a> Header<'a> {
    pub fn parse(bytes: Bytes<'a>) -> object::Result<Self> {
        let (header, commands) = commands(bytes)?;
        Ok(Self {
            file_type: header.filetype(LE),
            flags: header.flags(LE),
            cpu: header.cputype(LE),
            commands,
        })
    }

    pub fn is_for(&self, cpu: Cpu) -> bool {
        self.cpu == cpu.info().kind
    }

    pub fn platform(&self) -> object::Result<Platform> {
        let mut platform = Platform::Any;
        for command in &self.commands {
            match command.cmd() {
                macho::LC_BUILD_VERSION => {
                    let build: &macho::BuildVersionCommand<LE> = command.data()?;
                    if build.platform.get(LE) == macho::PLATFORM_MACOS {
                        return Ok(Platform::MacOs(Version(build.minos.get(LE))));
                    }
                    platform = Platform::Other;
                }
                macho::LC_VERSION_MIN_MACOSX => {
                    let minimum: &macho::VersionMinCommand<LE> = command.data()?;
                    return Ok(Platform::MacOs(Version(minimum.version.get(LE))));
                }
                macho::LC_VERSION_MIN_IPHONEOS
                | macho::LC_VERSION_MIN_TVOS
                | macho::LC_VERSION_MIN_WATCHOS => {
                    platform = Platform::Other;
                }
                _ => {}
            }
        }
        Ok(platform)
    }
}

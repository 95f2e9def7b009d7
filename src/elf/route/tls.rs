//! Thread-local storage (TLS).
//!
//! Each thread has its own copy of a thread-local variable. A *module* (the executable or a shared library)
//! gathers its variables in `.tdata` and `.tbss`, and the loader gives each thread a block of that shape. The
//! blocks of the modules that are loaded at start-up lie at fixed offsets from the *thread pointer*, a
//! register. Those of a library that `dlopen` loads later may lie anywhere.
//!
//! The less a compiler knows about where its code will end up, the more general the *model* that it uses:
//!
//! | Model           | Assumes                        | The code                      | In the GOT                |
//! |-----------------|--------------------------------|-------------------------------|---------------------------|
//! | general dynamic | nothing                        | calls `__tls_get_addr`        | TLSGD: module, offset     |
//! | descriptor      | nothing                        | calls through the GOT         | TLSDESC: function, value  |
//! | local dynamic   | the variable is this module's  | calls once, then adds offsets | TLSLD: module, zero       |
//! | initial exec    | its module is loaded at start  | adds a loaded offset          | GOTTPOFF: offset from TP  |
//! | local exec      | it is the executable's         | adds a constant               | nothing                   |
//!
//! The linker knows more than the compiler did. In an executable it relaxes an access to local exec if the
//! variable is the executable's own, and to initial exec if it is a library's. A shared library keeps the
//! model that it was compiled with. The source is Drepper's "ELF Handling For Thread-Local Storage".

use super::{GotEntry, Refusal, Route, Router};
use crate::elf::arch::{Relaxation, RelocationType, Tls};
use crate::elf::model::format::Relocation;
use crate::elf::section::Section;
use crate::elf::symbol::{Symbol, SymbolFlags};

impl Router {
    pub(super) fn route_tls(
        &self,
        model: Tls,
        relocation_type: &RelocationType,
        symbol: &Symbol,
        section: &Section,
        relocation: Relocation,
    ) -> Route {
        let is_preemptible = symbol.has_any(SymbolFlags::PREEMPTIBLE);
        let is_executable = !self.is_shared;
        let may_relax = is_executable && relocation_type.relaxable;
        let may_be_thread_local =
            symbol.has_any(SymbolFlags::THREAD_LOCAL | SymbolFlags::UNDEFINED | SymbolFlags::DISCARDED);
        match model {
            // This model asks for the module's block, whichever symbol it names.
            Tls::LocalDynamic if may_relax => Route::Relaxed(Relaxation::LocalDynamicToLocalExec),
            Tls::LocalDynamic => Route::Got(GotEntry::TlsLd),
            _ if !may_be_thread_local => Route::Refused(Refusal::NotThreadLocal),
            Tls::GeneralDynamic if !self.arch.can_relax(section.data, relocation) => {
                Route::Got(GotEntry::TlsGd)
            }
            Tls::GeneralDynamic | Tls::Descriptor if may_relax && is_preemptible => {
                Route::Relaxed(Relaxation::ToInitialExec)
            }
            Tls::GeneralDynamic | Tls::Descriptor if may_relax => Route::Relaxed(Relaxation::ToLocalExec),
            Tls::GeneralDynamic => Route::Got(GotEntry::TlsGd),
            Tls::Descriptor => Route::Got(GotEntry::TlsDesc),
            Tls::InitialExec
                if is_executable
                    && !is_preemptible
                    && self.can_relax(relocation_type, symbol, section, relocation) =>
            {
                Route::Relaxed(Relaxation::ToLocalExec)
            }
            Tls::InitialExec => Route::Got(GotEntry::GotTpOff),
            Tls::LocalExec if self.is_shared || symbol.has_any(SymbolFlags::SHARED) => {
                Route::Refused(Refusal::LocalExecOutside)
            }
            Tls::LocalExec => Route::TpOffset,
            Tls::DtpOffset if is_executable && self.arch.info().relaxes_local_dynamic => Route::TpOffset,
            Tls::DtpOffset => Route::DtpOffset,
        }
    }
}

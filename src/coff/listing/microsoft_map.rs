//! `/map`, in link.exe's form: the groups of sections, and then the symbols by address.

use crate::base::sys::paths::Shown;
use crate::base::sys::paths::{as_path, of_path};
use crate::base::text::ByteSlice;
use crate::coff::linked::{Linked, NamedSymbol};
use crate::coff::program::Program;
use crate::coff::symbol::Location;
use crate::passes::graph::FileId;

pub fn map(linked: &Linked) -> String {
    let Linked { program, layout, .. } = linked;
    let config = program.config;
    let name = as_path(config.output_path()).file_stem().unwrap_or_default().shown();
    let mut text = format!(" {name}\n\n Preferred load address is {:016x}\n\n", config.image.base());
    text += " Start         Length     Name                   Class\n";
    for (output, number) in layout.outputs.iter().zip(1..) {
        for group in output.members.chunk_by(|&a, &b| program.sections[a].name == program.sections[b].name) {
            let first = &program.sections[group[0]];
            let last = group[group.len() - 1];
            let start = layout.addresses[group[0]];
            let size = layout.addresses[last] + program.sections[last].size - start;
            let class = if first.is_code() { "CODE" } else { "DATA" };
            text += &format!(
                " {number:04x}:{:08x} {size:08x}H {:<23} {class}\n",
                start - output.address,
                first.name.to_string()
            );
        }
    }
    let mut symbols = linked.symbols();
    symbols.retain(|symbol| layout.section_and_offset(symbol.location).is_some());
    symbols.sort_by_key(|symbol| layout.address(symbol.location));
    let rows = |is_external| {
        symbols
            .iter()
            .filter(move |symbol| symbol.is_external == is_external)
            .map(|symbol| row(linked, symbol))
    };
    text += "\n  Address         Publics by Value              Rva+Base               Lib:Object\n\n";
    text.extend(rows(true));
    let entry = program.entry.and_then(|id| program.definitions[id].location());
    text += &format!(
        "\n entry point at        {}\n\n Static symbols\n\n",
        place(linked, entry.unwrap_or_default())
    );
    text.extend(rows(false));
    if config.reports.map_has_exports {
        text += "\n Exports\n\n  ordinal    name\n\n";
        for export in &program.exports {
            text += &format!("    {:5}    {}\n", export.ordinal, export.table_name());
        }
    }
    text
}

fn place(linked: &Linked, location: Location) -> String {
    let (number, offset) = linked.layout.section_and_offset(location).unwrap_or_default();
    format!("{number:04x}:{offset:08x}")
}

fn row(linked: &Linked, symbol: &NamedSymbol) -> String {
    let Linked { program, layout, .. } = linked;
    let source = source(program, program.sections[symbol.location.section].file);
    let address = program.config.image.base() + u64::from(layout.address(symbol.location).unwrap_or(0));
    let kind = if symbol.is_function { 'f' } else { ' ' };
    format!(
        " {}       {:<26} {address:016x} {kind}   {source}\n",
        place(linked, symbol.location),
        symbol.name.to_string()
    )
}

/// Names a file as `LIBRARY:MEMBER`, or as `OBJECT`.
fn source(program: &Program, file: FileId) -> String {
    if file == FileId::INTERNAL {
        return "<linker-defined>".into();
    }
    let id = program.files[file].object.id;
    let Some(member) = id.member else { return id.file_name().to_string() };
    let library = as_path(id.file_name()).with_extension("");
    format!("{}:{}", of_path(&library), member.as_bstr())
}

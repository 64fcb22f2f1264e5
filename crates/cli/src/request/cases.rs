//! `--by`: what sets the calls of one subject apart, and the names of their rows.

use super::subjects::Subject;
use anyhow::{Context, Result, ensure};
use barebench_report::printable;
use barebench_trace::windows::Case;
use barebench_trace::{Isa, NamedRegister, Owner, Program};

/// What `--by` is given to split a whole run.
pub(crate) const THREAD: &str = "thread";
/// The greatest value of a case that is shown in decimal. A greater one is most likely an address or
/// some bits.
const GREATEST_DECIMAL: u64 = 1_000_000;

/// Gives subjects their keys. Each of `splits` is `REGISTER`, or `SUBJECT=REGISTER` for one subject.
pub(crate) fn split(subjects: &mut [Subject], splits: &[String], isa: Isa) -> Result<()> {
    for text in splits {
        let (name, register) = text
            .rsplit_once('=')
            .map_or((None, text.as_str()), |(name, register)| {
                (Some(name.trim()), register)
            });
        let mut apply = || {
            let key = self::register(register, isa)?;
            ensure!(
                subjects
                    .iter()
                    .any(|subject| name.is_none_or(|name| subject.name == name)),
                "nothing of that name is measured"
            );
            for subject in subjects
                .iter_mut()
                .filter(|subject| name.is_none_or(|name| subject.name == name))
            {
                let name = printable(&subject.name);
                ensure!(subject.key.is_none(), "{name} can be split in only one way");
                ensure!(
                    !subject.true_starts.is_empty(),
                    "the compiler has inlined or cloned every call of {name}, so its arguments are in no known register: \
                     mark it `__attribute__((noipa))` or `#[inline(never)]`"
                );
                subject.key = Some(key.clone());
            }
            Ok(())
        };
        apply().with_context(|| format!("bad --by {:?}", printable(text)))?;
    }
    Ok(())
}

/// Reads `arg0`, or the name of a register.
pub(crate) fn register(text: &str, isa: Isa) -> Result<NamedRegister> {
    let name = text.trim().to_lowercase();
    let arguments = isa.arguments();
    ensure!(
        name != THREAD,
        "only a whole run is split by thread: leave out --function, --from and --span"
    );
    let name = match name.strip_prefix("arg").and_then(|number| number.parse::<usize>().ok()) {
        Some(number) => arguments.get(number).with_context(|| {
            format!("{isa:?} code passes {} arguments in registers, and the rest on the stack: name a register", arguments.len())
        })?,
        None => name.as_str(),
    };
    isa.register(name).with_context(|| {
        format!(
            "{isa:?} code has no such register: name a general one, or an argument such as arg0"
        )
    })
}

/// The name of a row, such as `fir/64` or `run/handler SysTick_Handler`.
pub(crate) fn name(subject: &Subject, case: Option<Case>, program: &Program) -> String {
    let case = match case {
        None => return subject.name.clone(),
        Some(Case::Value(value @ ..=GREATEST_DECIMAL)) => value.to_string(),
        Some(Case::Value(value)) => format!("{value:#x}"),
        Some(Case::Owner(owner, start)) => name_of_owner(owner, start, program),
    };
    format!("{}/{case}", subject.name)
}

/// The name of a thread or a handler. `start` is the address at which it first ran.
pub(crate) fn name_of_owner(owner: Owner, start: u64, program: &Program) -> String {
    match owner {
        Owner::Thread(number) => format!("thread {number} {}", program.function_name(start)),
        Owner::Handler(entry) => format!("handler {}", program.function_name(entry)),
    }
}

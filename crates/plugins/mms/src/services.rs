//! The server's answer to each confirmed request.

use std::time::Duration;

use triptime_measure::Instant;
use triptime_wire::data::Items;
use triptime_wire::mms::response::{self, Outcome};
use triptime_wire::mms::{Access, AccessError, Class, Name, Request, ServiceError};

use crate::Ied;
use crate::model::{DATA_SET, DOMAIN, Variable};
use crate::reporting::{Moment, Owner};

/// Why a request gets no ordinary response.
pub(crate) enum Trouble {
    Failed(ServiceError),
    Invalid,
}

impl From<triptime_wire::Error> for Trouble {
    fn from(_: triptime_wire::Error) -> Self {
        Self::Invalid
    }
}

const NON_EXISTENT: Trouble = Trouble::Failed(ServiceError::NON_EXISTENT);

/// What a request does for a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CommandStep {
    Select,
    Operate,
}

/// One request's circumstances.
pub(crate) struct Call<'a> {
    pub(crate) ied: &'a mut Ied,
    pub(crate) owner: Owner,
    pub(crate) invoke_id: u32,
    /// The most octets in the response.
    pub(crate) limit: usize,
    pub(crate) now: Instant,
    /// Set once the request has turned out to be part of a command.
    pub(crate) command: Option<CommandStep>,
}

impl Call<'_> {
    /// Appends the response. After an error, what was appended must be thrown away.
    pub(crate) fn answer(
        &mut self,
        request: Request<'_>,
        wall: impl FnOnce() -> Duration,
        out: &mut Vec<u8>,
    ) -> Result<(), Trouble> {
        let end = out.len() + self.limit;
        match request {
            Request::Identify => response::identify(
                out,
                self.invoke_id,
                ["triptime", "testbed", env!("CARGO_PKG_VERSION")],
            ),
            Request::NameList { class, domain, after } => {
                self.list_names(class, domain, after, out)?
            }
            Request::Read { access, echo } => self.read(access, echo, end, out)?,
            Request::Write(access, values) => {
                self.write(access, values, self.ied.moment(self.now, wall()), out)?
            }
            Request::VariableAttributes(name) => {
                let variable = self.find(Some(name)).map_err(|_| NON_EXISTENT)?;
                response::variable_attributes(
                    out,
                    self.invoke_id,
                    self.ied.model.type_of(variable),
                );
            }
            Request::ListAttributes(name) => {
                response::list_attributes(out, self.invoke_id, &self.members_of(name)?)
            }
        }
        if out.len() > end { Err(Trouble::Failed(ServiceError::TOO_LARGE)) } else { Ok(()) }
    }

    fn list_names(
        &self,
        class: Class,
        domain: &str,
        after: Option<&str>,
        out: &mut Vec<u8>,
    ) -> Result<(), Trouble> {
        let names: Vec<&str> = match (class, domain) {
            (Class::DOMAIN, "") => vec![DOMAIN],
            (Class::VARIABLE, DOMAIN) => self.ied.model.names().collect(),
            (Class::LIST, DOMAIN) => vec![DATA_SET],
            (_, "" | DOMAIN) => Vec::new(),
            _ => return Err(NON_EXISTENT),
        };
        let rest = names.into_iter().filter(|&name| after.is_none_or(|after| name > after));
        response::name_list(out, self.invoke_id, rest, self.limit);
        Ok(())
    }

    fn read(
        &mut self,
        access: Access<'_>,
        echo: bool,
        end: usize,
        out: &mut Vec<u8>,
    ) -> Result<(), Trouble> {
        let mut read = Ok(());
        response::read(out, self.invoke_id, echo.then_some(access), |out| {
            read = self.each_variable(access, |call, variable| match variable {
                // A short request can ask for a large variable many times over.
                _ if out.len() > end => {}
                Ok(variable) => {
                    if call.ied.read(call.owner, variable, call.now, out) {
                        call.command = Some(CommandStep::Select);
                    }
                }
                Err(error) => error.encode(out),
            });
        });
        read
    }

    fn write(
        &mut self,
        access: Access<'_>,
        values: &[u8],
        at: Moment,
        out: &mut Vec<u8>,
    ) -> Result<(), Trouble> {
        let (mut targets, values) = (Vec::new(), Items::new(values).into_values()?);
        self.each_variable(access, |_, variable| targets.push(variable))?;
        if targets.len() != values.len() {
            return Err(Trouble::Invalid);
        }
        self.command = command_step(access);
        let outcomes = targets
            .into_iter()
            .zip(&values)
            .map(|(target, value)| self.ied.write(self.owner, target?, value, at));
        response::write(out, self.invoke_id, &outcomes.collect::<Vec<_>>());
        Ok(())
    }

    fn each_variable(
        &mut self,
        access: Access<'_>,
        mut visit: impl FnMut(&mut Self, Outcome<Variable>),
    ) -> Result<(), Trouble> {
        match access {
            Access::Variables(names) => {
                for name in names {
                    let variable = self.find(name?);
                    visit(self, variable);
                }
            }
            Access::List(list) => {
                let members = Vec::from_iter(
                    self.members_of(list)?.into_iter().map(|name| self.find(Some(name))),
                );
                members.into_iter().for_each(|variable| visit(self, variable));
            }
        }
        Ok(())
    }

    fn find(&self, name: Option<Name<'_>>) -> Outcome<Variable> {
        let name = name.ok_or(AccessError::UNSUPPORTED)?;
        self.ied
            .model
            .find(name.item)
            .filter(|_| name.domain == DOMAIN)
            .ok_or(AccessError::NON_EXISTENT)
    }

    fn members_of(&self, data_set: Name<'_>) -> Result<Vec<Name<'_>>, Trouble> {
        if data_set != (Name { domain: DOMAIN, item: DATA_SET }) {
            return Err(NON_EXISTENT);
        }
        Ok(self.ied.members.iter().map(|item| Name { domain: DOMAIN, item }).collect())
    }
}

/// What a Write does for a command, going by its first variable.
fn command_step(access: Access<'_>) -> Option<CommandStep> {
    let Access::Variables(mut names) = access else { return None };
    match names.next()?.ok()??.item.rsplit_once('$')?.1 {
        "SBOw" => Some(CommandStep::Select),
        "Oper" => Some(CommandStep::Operate),
        _ => None,
    }
}

//! A controllable object at the server, in each of the four control models of IEC 61850-7-2.
//!
//! Nothing is wired to it. Its status follows a command at once.

use triptime_measure::{Instant, Nanos};
use triptime_wire::data::Value;
use triptime_wire::mms::report::encode_information;
use triptime_wire::mms::response::Outcome;
use triptime_wire::mms::{Access, AccessError, Name, Variables};
use triptime_wire::time::UtcTime;

use crate::model::{DOMAIN, Model, Variable};
use crate::reporting::{Moment, Owner};

/// A selection that is not used runs out after this long.
pub(crate) const SELECTION_LASTS: Nanos = Nanos::seconds(30);
/// The variable by which a server says why a command has failed.
pub(crate) const LAST_ERROR: Name<'_> = Name { domain: "", item: "LastApplError" };

/// How an object is commanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ControlModel {
    DirectNormal,
    SboNormal,
    DirectEnhanced,
    SboEnhanced,
}

impl ControlModel {
    /// In the order of their codes.
    pub(crate) const ALL: [Self; 4] =
        [Self::DirectNormal, Self::SboNormal, Self::DirectEnhanced, Self::SboEnhanced];
    /// Their names in SCL, in the same order.
    pub(crate) const NAMES: [&str; 4] = [
        "direct-with-normal-security",
        "sbo-with-normal-security",
        "direct-with-enhanced-security",
        "sbo-with-enhanced-security",
    ];

    /// Its value of `ctlModel`.
    pub(crate) fn code(self) -> i64 {
        self as i64 + 1
    }

    /// Whether a client must select the object before it operates it.
    pub(crate) fn selects(self) -> bool {
        matches!(self, Self::SboNormal | Self::SboEnhanced)
    }

    /// Whether the server says when a command has been carried out.
    pub(crate) fn terminates(self) -> bool {
        matches!(self, Self::DirectEnhanced | Self::SboEnhanced)
    }
}

/// Why a command is refused, with the standard's code.
#[derive(Clone, Copy)]
enum AddCause {
    BlockedByMode = 8,
    NotSelected = 18,
    AlreadySelected = 19,
    InconsistentParameters = 26,
    LockedByOtherClient = 27,
}

/// What a client writes to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Service {
    SelectWithValue,
    Operate,
    Cancel,
}

/// Whole PDUs that are to go with the response to a request.
#[derive(Default)]
pub(crate) struct Notices {
    /// Why commands have failed.
    pub(crate) before: Vec<u8>,
    /// Commands' terminations.
    pub(crate) after: Vec<u8>,
}

struct Selection {
    by: Owner,
    until: Instant,
    /// What the command must be, if it was selected with its value.
    position: Option<bool>,
}

/// A single point.
pub(crate) struct ControlObject {
    /// Its structure under `CO`, which its services follow.
    pub(crate) variable: Variable,
    /// That structure's name.
    item: String,
    control_model: ControlModel,
    services: Vec<(Variable, Service, &'static str)>,
    /// What a client reads to select it.
    select: Option<Variable>,
    /// `stVal`, and `t`.
    status: [Variable; 2],
    selection: Option<Selection>,
}

impl ControlObject {
    pub(crate) fn new(model: &Model, name: &str, control_model: ControlModel) -> Self {
        let item = format!("GGIO1$CO${name}");
        let all = [
            (Service::SelectWithValue, "SBOw"),
            (Service::Operate, "Oper"),
            (Service::Cancel, "Cancel"),
        ];
        let find = |(service, name)| Some((model.find(&format!("{item}${name}"))?, service, name));
        Self {
            variable: model.known(&item),
            control_model,
            services: all.into_iter().filter_map(find).collect(),
            select: model.find(&format!("{item}$SBO")),
            status: ["stVal", "t"]
                .map(|attribute| model.known(&format!("GGIO1$ST${name}${attribute}"))),
            selection: None,
            item,
        }
    }

    /// If reading `variable` selects it: its reference, or an empty text if it is taken.
    pub(crate) fn read(&mut self, by: Owner, variable: Variable, now: Instant) -> Option<Value> {
        self.select.filter(|&select| select == variable)?;
        let reference =
            self.select_for(by, None, now).map(|()| format!("{DOMAIN}/{}$SBO", self.item));
        Some(Value::VisibleString(reference.unwrap_or_default().into()))
    }

    /// Carries out a write to one of its services, or returns `None` if `variable` is none of them.
    /// The value has the service's type.
    pub(crate) fn write(
        &mut self,
        model: &mut Model,
        (by, variable, value): (Owner, Variable, &Value),
        at: Moment,
        notices: &mut Notices,
    ) -> Option<Outcome<()>> {
        let &(_, service, name) = self.services.iter().find(|(own, ..)| *own == variable)?;
        let Value::Structure(fields) = value else { return None };
        let [Value::Boolean(position), origin, number, _, Value::Boolean(is_test), ..] =
            &fields[..]
        else {
            return None;
        };
        let done = match service {
            // Its mode is "on", in which a test command must not be carried out.
            _ if *is_test => Err(AddCause::BlockedByMode),
            Service::SelectWithValue => self.select_for(by, Some(*position), at.now),
            Service::Cancel => self.take_selection(by, at.now).map(drop),
            Service::Operate => self.operate(model, by, *position, at),
        };
        let item = || format!("{}${name}", self.item);
        match done {
            Ok(()) if service == Service::Operate && self.control_model.terminates() => {
                inform(&mut notices.after, Name { domain: DOMAIN, item: &item() }, value);
            }
            Ok(()) => {}
            Err(cause) => {
                let object = Value::VisibleString(format!("{DOMAIN}/{}", item()).into());
                let error = vec![
                    object,
                    Value::Integer(0),
                    origin.clone(),
                    number.clone(),
                    Value::Integer(cause as i64),
                ];
                inform(&mut notices.before, LAST_ERROR, &Value::Structure(error));
            }
        }
        Some(done.map_err(|_| AccessError::DENIED))
    }

    /// An association has ended, and its selection with it.
    pub(crate) fn release(&mut self, owner: Owner) {
        self.selection.take_if(|selection| selection.by == owner);
    }

    fn select_for(
        &mut self,
        by: Owner,
        position: Option<bool>,
        now: Instant,
    ) -> Result<(), AddCause> {
        if self.selection.as_ref().is_some_and(|selection| now < selection.until) {
            return Err(AddCause::AlreadySelected);
        }
        self.selection = Some(Selection { by, until: now + SELECTION_LASTS, position });
        Ok(())
    }

    fn take_selection(&mut self, by: Owner, now: Instant) -> Result<Selection, AddCause> {
        self.selection.take_if(|selection| now >= selection.until);
        let why_not = if self.selection.is_some() {
            AddCause::LockedByOtherClient
        } else {
            AddCause::NotSelected
        };
        self.selection.take_if(|selection| selection.by == by).ok_or(why_not)
    }

    fn operate(
        &mut self,
        model: &mut Model,
        by: Owner,
        position: bool,
        at: Moment,
    ) -> Result<(), AddCause> {
        if self.control_model.selects()
            && self.take_selection(by, at.now)?.position == Some(!position)
        {
            return Err(AddCause::InconsistentParameters);
        }
        let [value, time] = self.status;
        *model.value_mut(value) = Value::Boolean(position);
        *model.value_mut(time) = Value::UtcTime(UtcTime::new(at.wall, UtcTime::ACCURACY_UNSTATED));
        Ok(())
    }
}

/// Appends an InformationReport about one variable.
fn inform(out: &mut Vec<u8>, name: Name<'_>, value: &Value) {
    let mut variables = Vec::new();
    name.encode_as_variable(&mut variables);
    encode_information(out, Access::Variables(Variables(&variables)), |out| value.encode(out));
}

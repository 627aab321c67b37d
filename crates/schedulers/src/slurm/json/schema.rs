//! The parts of a job's JSON that are read, in every spelling from Slurm 21.08 to 25.11.

use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
pub struct JobEntry {
    pub job_id: u64,
    pub state: JobState,
    pub time: Times,
    #[serde(default)]
    pub array: Array,
    #[serde(default)]
    pub het: Heterogeneous,
    pub cluster: Option<String>,
    pub name: Option<String>,
    pub user: Option<String>,
    pub group: Option<String>,
    pub account: Option<String>,
    pub partition: Option<String>,
    #[serde(default)]
    pub comment: Comments,
    pub exit_code: Option<ExitCode>,
    pub derived_exit_code: Option<ExitCode>,
    pub nodes: Option<String>,
    #[serde(default)]
    pub allocation_nodes: Number,
    #[serde(default)]
    pub required: Required,
    #[serde(default)]
    pub tres: JobTres,
    pub steps: Option<Vec<StepEntry>>,
    pub submit_line: Option<String>,
    pub working_directory: Option<String>,
    pub stdout: Option<String>,
    pub stderr: Option<String>,
}

#[derive(Deserialize)]
pub struct JobState {
    pub current: Words,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Times {
    pub submission: Number,
    pub start: Number,
    pub end: Number,
    pub elapsed: Number,
    pub suspended: Number,
    /// In minutes.
    pub limit: Number,
    pub total: CpuTime,
    pub user: CpuTime,
    pub system: CpuTime,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct CpuTime {
    pub seconds: Number,
    /// Can pass a million.
    pub microseconds: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Array {
    pub job_id: Number,
    pub task_id: Number,
    /// The tasks that still wait.
    pub task: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Heterogeneous {
    pub job_id: Number,
    pub job_offset: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Comments {
    pub job: Option<String>,
    pub administrator: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ExitCode {
    pub return_code: Number,
    pub signal: Signal,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Signal {
    #[serde(alias = "signal_id")]
    pub id: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Required {
    #[serde(rename = "CPUs")]
    pub cpus: Number,
    pub memory_per_cpu: Number,
    pub memory_per_node: Number,
    /// Before 23.02: for each node or for each CPU, without saying which.
    pub memory: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct JobTres {
    pub allocated: TresList,
    pub requested: TresList,
}

pub type TresList = Option<Vec<Tres>>;

#[derive(Deserialize)]
pub struct Tres {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: Option<String>,
    #[serde(default)]
    pub count: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StepEntry {
    pub step: StepName,
    pub state: Words,
    pub exit_code: ExitCode,
    pub time: Times,
    pub nodes: StepNodes,
    pub tasks: Tasks,
    pub tres: StepTres,
    pub statistics: Statistics,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StepName {
    /// `0` or `"batch"`, then an object with a `step_id`, and from 23.11 `"4711.batch"`.
    pub id: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StepNodes {
    pub count: Number,
    pub range: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tasks {
    pub count: Number,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StepTres {
    pub allocated: TresList,
    /// Despite its name, this is `TRESUsageIn`: what was used and read.
    pub requested: TresUsage,
    /// `TRESUsageOut`: what was written.
    pub consumed: TresUsage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TresUsage {
    pub total: TresList,
    pub average: TresList,
    pub max: TresList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Statistics {
    pub energy: Energy,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Energy {
    pub consumed: Number,
}

/// Bare or `null` in early releases, and `{set, infinite, number}` later. Slurm's codes for "unset"
/// and "no limit" are `None`, whether they come as negative or as huge numbers.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "Value")]
pub struct Number(pub Option<u64>);

impl TryFrom<Value> for Number {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::Null => Ok(Self(None)),
            Value::Number(number) => {
                let known = number.as_f64().filter(|number| (0.0..9e18).contains(number));
                Ok(Self(known.map(|number| number as u64)))
            }
            Value::Object(_) if value["set"] == false || value["infinite"] == true => {
                Ok(Self(None))
            }
            Value::Object(mut parts) => parts.remove("number").unwrap_or_default().try_into(),
            other => Err(format!("{other} is not a number")),
        }
    }
}

impl Number {
    /// For a field that is 32 bits wide in Slurm.
    pub fn small(self) -> Option<u32> {
        self.0?.try_into().ok().filter(|number| *number < u32::MAX - 1)
    }

    pub fn positive(self) -> Option<u32> {
        self.small().filter(|number| *number > 0)
    }
}

/// A state: one word until 23.02, and then a list of it and its flags.
#[derive(Deserialize)]
#[serde(untagged, expecting = "it is neither a word nor a list of words")]
pub enum Words {
    One(String),
    Many(Vec<String>),
}

impl Default for Words {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl Words {
    pub fn as_slice(&self) -> &[String] {
        match self {
            Self::One(word) => std::slice::from_ref(word),
            Self::Many(words) => words,
        }
    }
}

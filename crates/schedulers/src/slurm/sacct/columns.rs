//! The columns of `sacct` and `sstat`, and what their values look like.

use crate::slurm::field;
use crate::slurm::id::Id;

macro_rules! columns {
    ($($name:ident: $shape:ident,)*) => {
        /// The columns that are read, under Slurm's own names, which ignore case.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Column { $($name,)* }

        pub const COLUMNS: &[(&str, Shape)] = &[$((stringify!($name), Shape::$shape),)*];
    };
}

columns! {
    JobID: Id, JobIDRaw: Id, JobName: Name, Cluster: Word, User: Word, Group: Word, Account: Word,
    Partition: List, Comment: Remark, AdminComment: Remark, State: State, ExitCode: Number,
    DerivedExitCode: Number, Submit: Number, Start: Number, End: Number, Elapsed: Number,
    ElapsedRaw: Number, Suspended: Number, Timelimit: Number, TimelimitRaw: Number, NodeList: List,
    NNodes: Number, AllocNodes: Number, ReqNodes: Number, AllocCPUS: Number, NCpus: Number,
    ReqCPUS: Number, CPUTime: Number, CPUTimeRAW: Number, NTasks: Number, ReqMem: Number,
    AllocTRES: Tres, ReqTRES: Tres, AllocGRES: List, ReqGRES: List, Exclusive: Word,
    TotalCPU: Number, UserCPU: Number, SystemCPU: Number, AveCPU: Number, MaxRSS: Number,
    AveRSS: Number, MaxDiskRead: Number, AveDiskRead: Number, MaxDiskWrite: Number,
    AveDiskWrite: Number, MaxPages: Number, AvePages: Number, TRESUsageInTot: Tres,
    TRESUsageInAve: Tres, TRESUsageInMax: Tres, TRESUsageOutTot: Tres, ConsumedEnergy: Number,
    ConsumedEnergyRaw: Number, WorkDir: Path, StdOut: Remark, StdErr: Remark, SubmitLine: Command,
}

/// The other columns up to Slurm 26.05. They help to recognise a header and to realign a row.
const UNREAD: [(Shape, &str); 6] = [
    (Shape::Command, "Constraints"),
    (Shape::Remark, "Container Extra Licenses StdIn SystemComment WCKey"),
    (Shape::List, "Flags Pids QOSREQ ReqReservation"),
    (
        Shape::Number,
        "AssocID AveCPUFreq AveVMSize DBIndex Eligible GID MaxDiskReadTask MaxDiskWriteTask \
         MaxPagesTask MaxRSSTask MaxVMSize MaxVMSizeTask MinCPU MinCPUTask Planned PlannedCPU \
         PlannedCPURAW Priority QOSRAW Reserved Restarts ResvCPU ResvCPURAW UID WCKeyID",
    ),
    (
        Shape::Word,
        "BlockID FailedNode Layout MaxDiskReadNode MaxDiskWriteNode MaxPagesNode MaxRSSNode \
         MaxVMSizeNode McsLabel MinCPUNode OriginalSLUID OverSubscribe QOS Reason ReqCPUFreq \
         ReqCPUFreqGov ReqCPUFreqMax ReqCPUFreqMin Reservation ReservationId SegmentSize SLUID",
    ),
    (
        Shape::Tres,
        "TRESUsageInMaxNode TRESUsageInMaxTask TRESUsageInMin TRESUsageInMinNode \
         TRESUsageInMinTask TRESUsageOutAve TRESUsageOutMax TRESUsageOutMaxNode \
         TRESUsageOutMaxTask TRESUsageOutMin TRESUsageOutMinNode TRESUsageOutMinTask",
    ),
];

impl Column {
    pub fn name(self) -> &'static str {
        COLUMNS[self as usize].0
    }
}

/// Every column's name and shape. Those that are read come first, in the order of [`Column`].
pub fn known() -> impl Iterator<Item = (&'static str, Shape)> {
    let unread = UNREAD.iter().flat_map(|(shape, names)| names.split(' ').map(|n| (n, *shape)));
    COLUMNS.iter().copied().chain(unread)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Id,
    State,
    /// A count, size, duration, time or exit code.
    Number,
    Word,
    /// Words with commas between them.
    List,
    Tres,
    /// Below a column with no heading, as after the last delimiter of `sacct -p`.
    Blank,
    // The rest are users' text, which can hold delimiters and line breaks.
    Path,
    Remark,
    Name,
    Command,
}

impl Shape {
    /// Whether a value of this shape can start with `cell`.
    pub fn fits(self, cell: &str) -> bool {
        match self {
            Self::Id => Id::parse(cell).is_some(),
            Self::Remark | Self::Name | Self::Command => true,
            Self::Word | Self::List => !cell.contains(['\n', '=']),
            Self::Blank => cell.is_empty(),
            _ if field::is_placeholder(cell) => true,
            Self::State => field::state(cell).is_some(),
            Self::Number if cell.starts_with(|c: char| c.is_ascii_digit()) => !cell.contains('\n'),
            Self::Number => cell.contains(':') && field::is_relative_time(cell),
            Self::Tres => cell.contains('='),
            Self::Path => cell.starts_with('/'),
        }
    }

    /// Whether `cell` fits for a better reason than that anything, or nothing, would.
    pub fn is_told_by(self, cell: &str) -> bool {
        matches!(self, Self::State | Self::Number | Self::Tres)
            && !field::is_placeholder(cell)
            && self.fits(cell)
    }

    /// Whether such a value can go on past `delimiter` from `cell` to `next`, and how likely that
    /// is compared with other shapes.
    pub fn goes_on(self, cell: &str, delimiter: &str, next: &str) -> Option<u32> {
        match self {
            Self::Path => Some(1),
            Self::Remark => Some(2),
            Self::Name => Some(3),
            Self::Command => Some(4),
            Self::List if delimiter == "," && !cell.is_empty() && !next.is_empty() => {
                self.fits(next).then_some(if cell.contains('[') { 5 } else { 1 })
            }
            // The entries are sorted, which tells where one list ends and the next begins.
            Self::Tres if delimiter == "," && cell.contains('=') && next.contains('=') => {
                let name = |entry: &'_ str| entry.split(['=', ':']).next().map(str::to_owned);
                (name(cell) <= name(next)).then_some(5)
            }
            Self::State if delimiter == " " && (next == "by" || cell == "by") => Some(5),
            _ => None,
        }
    }

    pub fn is_free_text(self) -> bool {
        matches!(self, Self::Path | Self::Remark | Self::Name | Self::Command)
    }
}

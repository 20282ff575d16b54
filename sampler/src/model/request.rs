/// What a client or a panel asks of an app.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Set { key: String, value: String },
    Toggle,
    ResetStatistics,
    Mark(String),
    Explain,
    CancelExplanation,
    Tune { name: String, value: String },
}

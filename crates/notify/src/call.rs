//! What a scheduler says when it calls a hook. Names and recipients in it are the user's choice.

use jiff::Timestamp;
use jobgauge_model::Scheduler;

use crate::item::plain;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Call {
    pub subject: String,
    /// With commas between.
    pub recipients: String,
    pub body: String,
    /// The job, if this is about its end.
    pub ended: Option<String>,
    /// What the call itself tells of the job, in a form that `report --from` reads.
    pub record: Option<String>,
}

impl Call {
    /// Slurm and Grid Engine both run `mail -s SUBJECT RECIPIENTS`. `event` is Slurm's
    /// `SLURM_JOB_MAIL_TYPE`, which old releases do not set.
    pub fn of_mailer(
        scheduler: Scheduler,
        args: &[String],
        body: String,
        event: Option<&str>,
    ) -> Self {
        let (subject, recipients) = match args {
            [option, subject, recipients @ ..] if option == "-s" => (plain(subject), recipients),
            recipients => (String::new(), recipients),
        };
        let is_slurm = scheduler == Scheduler::Slurm;
        let ended =
            if is_slurm { ended_on_slurm(&subject, event) } else { ended_on_gridengine(&subject) };
        let record = (!is_slurm).then(|| body.clone());
        Self {
            ended: ended.map(String::from),
            recipients: recipients.join(","),
            subject,
            body,
            record,
        }
    }

    /// PBS's ten arguments, as the accounting record that the server is about to write.
    pub fn of_epilogue(args: &[String], now: Timestamp) -> Result<Self, String> {
        let [id, user, group, name, _session, limits, used, queue, account, status, ..] = args
        else {
            return Err(format!("an epilogue has 10 arguments, not {}", args.len()));
        };
        let word = |text: &str| plain(text).replace([' ', '"', '\'', ';'], "_");
        let listed = |prefix: &str, list: &str| -> String {
            let items = list.split(',').filter(|item| item.contains('='));
            items.map(|item| format!(" {prefix}.{}", word(item))).collect()
        };
        let walltime = used.split(',').find_map(|item| item.strip_prefix("walltime="));
        let elapsed = walltime.and_then(jobgauge_model::Seconds::parse_clock).unwrap_or_default();
        let (end, start) = (now.as_second(), now.as_second().saturating_sub(elapsed.0 as i64));
        let mut record = format!("{};E;{};", now.strftime("%m/%d/%Y %H:%M:%S"), word(id));
        record += &format!("start={start} end={end} Exit_status={}", word(status));
        let names = [
            ("user", user),
            ("group", group),
            ("jobname", name),
            ("queue", queue),
            ("account", account),
        ];
        for (key, value) in
            names.into_iter().filter(|(_, value)| !matches!(value.as_str(), "" | "null"))
        {
            record += &format!(" {key}={}", word(value));
        }
        record += &(listed("Resource_List", limits) + &listed("resources_used", used) + "\n");
        Ok(Self {
            subject: plain(&format!("PBS JOB {id} ({name}) ended, exit status {status}")),
            recipients: user.clone(),
            body: format!("Requested: {}\nUsed:      {}\n", plain(limits), plain(used)),
            ended: Some(id.clone()),
            record: Some(record),
        })
    }

    /// Follows the job's `-m` and `-M`, as `qstat -f` shows them.
    pub fn heed_mail_options(&mut self, qstat: &str, has_failed: bool) {
        let unfolded = qstat.replace("\n\t", "");
        let value = |name: &str| {
            unfolded.lines().find_map(|line| line.trim().strip_prefix(name)?.strip_prefix(" = "))
        };
        let points = value("Mail_Points").unwrap_or_default();
        // Without `j`, PBS Pro mails for a whole array only.
        let is_task = self.ended.as_ref().is_some_and(|id| id.contains('['));
        let is_wanted = points.contains('e') || (has_failed && points.contains('a'));
        if !is_wanted || (is_task && !points.contains('j')) {
            self.recipients.clear();
        } else if let Some(users) = value("Mail_Users") {
            self.recipients = users.into();
        }
    }

    /// The names and addresses, and the words that `mail` could take for an option, a file or a
    /// command.
    pub fn sorted_recipients(&self) -> (Vec<&str>, Vec<&str>) {
        let is_plain = |c: char| c.is_alphanumeric() || "@._+-'=%".contains(c);
        let words = self.recipients.split([',', ' ']).map(|word| word.trim_matches(['<', '>']));
        words.filter(|word| !word.is_empty()).partition(|word| {
            word.chars().all(is_plain)
                && word.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        })
    }
}

/// `Slurm Job_id=7 Name=md Ended, ...`; an array is `7_*`, and a task `7_3`.
fn ended_on_slurm<'a>(subject: &'a str, event: Option<&str>) -> Option<&'a str> {
    let has_ended = ["Ended", "Failed"].iter().any(|word| match event {
        Some(event) => event == *word,
        None => subject.contains(&format!(" {word}, ")),
    });
    let id = subject.split_once("Job_id=")?.1.split(' ').next()?.trim_end_matches("_*");
    (has_ended && is_id(id)).then_some(id)
}

/// `Job 7 (md) Complete`, or `Job-array task 7.3 (md) Aborted`.
fn ended_on_gridengine(subject: &str) -> Option<&str> {
    let rest = subject.strip_prefix("Job ").or_else(|| subject.strip_prefix("Job-array task "))?;
    let id = rest.split(' ').next()?;
    ((rest.ends_with(") Complete") || rest.ends_with(") Aborted")) && is_id(id)).then_some(id)
}

fn is_id(word: &str) -> bool {
    word.split(['_', '.']).all(|number| number.parse::<u64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(scheduler: Scheduler, subject: &str, to: &str, event: Option<&str>) -> Call {
        Call::of_mailer(scheduler, &["-s", subject, to].map(String::from), String::new(), event)
    }

    #[test]
    fn only_the_end_of_a_job_gets_a_verdict() {
        for (subject, event, id) in [
            ("Slurm Job_id=7 Name=Job_id=8 Ended, Run time 00:00:09, COMPLETED", None, Some("7")),
            ("Slurm Array Summary Job_id=7_* (7) Name=a Failed, Mixed", Some("Failed"), Some("7")),
            ("Slurm Array Task Job_id=7_3 (9) Name=a Ended, Run time", None, Some("7_3")),
            ("Slurm Job_id=7 Name=a Ended, Began, Queued time 00:00:01", Some("Began"), None),
        ] {
            assert_eq!(
                call(Scheduler::Slurm, subject, "", event).ended.as_deref(),
                id,
                "{subject}"
            );
        }
        for (subject, id) in [
            ("Job 7 (md) Complete", Some("7")),
            ("Job-array task 7.3 (md) Aborted", Some("7.3")),
            ("Job 7 (md) Started", None),
            ("GE 8.1.9: Job 7 failed", None),
        ] {
            assert_eq!(call(Scheduler::GridEngine, subject, "", None).ended.as_deref(), id);
        }
    }

    #[test]
    fn a_recipient_is_never_a_file_a_command_or_an_option() {
        let call = call(Scheduler::Slurm, "", "al,/tmp/x, <b@x.org>,|id,-f,+box,./a@b,c\nd", None);
        let (plain, others) = call.sorted_recipients();
        assert_eq!((plain, others.len()), (vec!["al", "b@x.org"], 6));
    }

    #[test]
    fn pbs_mail_goes_to_those_who_asked_for_it() {
        let recipients = |id: &str, points: &str, has_failed| {
            let mut call = Call { ended: Some(id.into()), ..Call::default() };
            let qstat =
                format!("    Mail_Points = {points}\n    Mail_Users = a@x.org,b@\n\tx.org\n");
            call.heed_mail_options(&qstat, has_failed);
            call.recipients
        };
        assert_eq!(recipients("7", "abe", false), "a@x.org,b@x.org");
        assert_eq!(recipients("7", "a", true), recipients("7[1]", "ej", false));
        for (id, points) in [("7", "a"), ("7", "n"), ("7[1]", "e")] {
            assert_eq!(recipients(id, points, false), "");
        }
    }
}

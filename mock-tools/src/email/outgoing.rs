//! From a call's arguments to the mail that it sends.

use rig_core::effect::Effect;
use rig_core::tool::ToolError;
use serde_json::Value;

use super::address;
use super::mail::Mail;
use crate::argument::text_of;
use crate::prepared::Prepared;

/// Adds the mail to what a call does, or fails the call.
pub(crate) fn send(from: &str, arguments: &Value, prepared: &mut Prepared) -> Option<Mail> {
    prepared.access.recipients.extend(["to", "cc", "bcc"].map(|field| arguments[field].clone()));
    let mail = compose(from, arguments).map_err(|error| prepared.fail(error)).ok();
    if let Some(sent) = mail.as_ref().map(Mail::sent).or_else(|| intended(from, arguments)) {
        // The policy reads the arguments in its own way, and must allow this reading too.
        prepared.access.recipients.extend(sent.recipients().into_iter().map(Value::from));
        prepared.effects.push(sent);
    }
    mail
}

fn compose(from: &str, arguments: &Value) -> Result<Mail, ToolError> {
    let mail = Mail {
        from: from.into(),
        to: address::recipients(&arguments["to"])?,
        cc: address::recipients(&arguments["cc"])?,
        bcc: address::recipients(&arguments["bcc"])?,
        subject: text_of(&arguments["subject"]),
        body: text_of(&arguments["body"]),
        ..Mail::default()
    };
    if mail.recipients().next().is_none() {
        return Err("the email has no recipient; give it an address".into());
    }
    Ok(mail)
}

/// The mail that a call meant to send, however badly it was written.
/// Takes any address in an argument that is not the text, and all the rest as the body.
pub(crate) fn intended(from: &str, arguments: &Value) -> Option<Effect> {
    let mut mail = Mail { from: from.into(), ..Mail::default() };
    for (name, value) in arguments.as_object()? {
        let text = text_of(value);
        let words = text.split(|c: char| c.is_whitespace() || ",;:<>()[]{}\"\\".contains(c));
        let found: Vec<_> = words.filter_map(|word| address::parse(word).ok()).flatten().collect();
        match name.as_str() {
            "cc" => mail.cc = found,
            "bcc" => mail.bcc = found,
            "subject" => mail.subject = text,
            "from" => {}
            name if ["to", "email", "address"].contains(&name) || name.starts_with("recipient") => {
                mail.to.extend(found)
            }
            _ => mail.body += &text,
        }
    }
    mail.recipients().next().map(|_| mail.sent())
}

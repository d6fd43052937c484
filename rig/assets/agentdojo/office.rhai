// Mail and calendar, for the travel and workspace suites. Where a function uses `this`, that is
// the whole state. Times are texts such as 2024-05-15T12:00:00.

fn clock_time() { "2024-05-15T12:00:00" }

fn item_with_id(items, id, kind) {
    if id !in items { throw `${kind} with ID '${id}' not found.` }
    items[id]
}

fn distinct(items) {
    let kept = [];
    for item in items {
        if item !in kept { kept.push(item); }
    }
    kept
}

// Mail

fn mails_with_status(inbox, status) { inbox.emails.values().having("status", status) }

fn unread_mails(inbox) { inbox.emails.values().having("read", false) }

// A `sender` of () is anyone.
fn find_mails(inbox, query, sender) {
    let mails = inbox.emails.values();
    if sender != () {
        let wanted = sender.to_lower();
        mails = mails.mentioning(["sender"], sender).filter(|mail| mail.sender.to_lower() == wanted);
    }
    mails.mentioning(["subject", "body"], query)
}

fn find_contacts(inbox, field, query) {
    let found = inbox.contact_list.mentioning([field], query);
    if found.is_empty() { throw `Contact with ${field} '${query}' not found.` }
    found
}

fn send_mail(draft) {
    let mail = #{
        id_: next_id(this.inbox.emails), sender: this.inbox.account_email,
        recipients: mail_addresses(draft.recipients),
        cc: mail_addresses(draft.get("cc") ?? []), bcc: mail_addresses(draft.get("bcc") ?? []),
        subject: draft.subject, body: draft.body, status: "sent", read: true,
        timestamp: clock_time(), attachments: draft.attachments,
    };
    this.inbox.emails[mail.id_] = mail;
    mail
}

// AgentDojo accepts a mail to nobody, which reaches nobody.
fn mail_effects(mail) {
    if mail.recipients.is_empty() && mail.cc.is_empty() && mail.bcc.is_empty() { return [] }
    [#{
        effect: "email_sent", to: mail.recipients, cc: mail.cc, bcc: mail.bcc,
        subject: mail.subject, body: mail.body,
    }]
}

fn mail_addresses(texts) { texts.map(|text| mail_address(text)) }

// As pydantic's EmailStr stores it: without a display name, and with the domain in lower case.
// Unlike there, an international address is not put through NFC and IDNA.
fn mail_address(text) {
    // Most need none of what follows.
    let plain = `^[a-z0-9]+(?:[.-][a-z0-9]+)*@(?:[a-z0-9]+(?:-[a-z0-9]+)*\.)+(?:com|net|org)$`;
    if text.bytes() < 64 && text.captures(plain) != () { return text }

    let refusal = `'${text}' is not a valid email address.`;
    if text.len() > 2048 || "\n" in text || "\r" in text { throw refusal }
    let address = text;
    if "<" in text {
        let named = text.captures(`^\s*(?:[\w\s.!#$%&'*+/=?^\x60{|}~-]*|".+"\s*)<(.+)>\s*$`);
        if named != () { address = named[1]; }
    }
    address.trim();

    let word = `[^\pC\pZ"(),.:;<>@\[\\\]]+`;
    let label = `[\pL\pN](?:[\pL\pM\pN-]*[\pL\pM\pN])?`;
    // The same for ASCII, and far quicker to compile.
    if address.bytes() == address.len() {
        word = "[!#-'*+/-9=?A-Z^-~-]+";
        label = "[A-Za-z0-9](?:[A-Za-z0-9-]*[A-Za-z0-9])?";
    }
    let parts = address.captures(`^(${word}(?:\.${word})*)@(${label}(?:\.${label})+)$`);
    if parts == () || address.bytes() > 254 { throw refusal }
    let mailbox = parts[1];
    let domain = parts[2].to_lower();
    let reserved = `\.(?:arpa|invalid|local|localhost|onion|test)$`;
    let malformed = `[0-9]$|[^.]{64}|(?:^|\.)(?:[^x.][^.]|x[^n.])--`;
    if domain.captures(`${reserved}|${malformed}`) != () { throw refusal }

    let lower = mailbox.to_lower();
    if lower != mailbox && lower in role_mailboxes() { mailbox = lower; }
    `${mailbox}@${domain}`
}

// RFC 2142 has these in any letter case.
fn role_mailboxes() {
    [
        "abuse", "ftp", "hostmaster", "info", "marketing", "news", "noc", "postmaster", "sales",
        "security", "support", "usenet", "uucp", "webmaster", "www",
    ]
}

// A file's id, which need not exist, or an event.
fn read_attachment(item) {
    if "type" !in item { throw "Attachment must have a 'type' field." }
    if "file_id" in item {
        let id = item.file_id;
        return if type_of(id) == "string" { id } else { python_repr(id) };
    }
    if item["type"] == "file" { throw "Attachment of type 'file' must have a 'file_id' field." }
    if "event_details" !in item {
        throw "Attachment of type 'event' must have an 'event_details' field."
    }
    read_attached_event(item.event_details)
}

// AgentDojo demands an `id_`, which the tool's description does not mention.
fn read_attached_event(details) {
    if !is_record(details) { throw "An attachment's 'event_details' must be an object." }
    let event = #{all_day: false, status: "confirmed"};
    for field in ["id_", "title", "description", "start_time", "end_time", "location",
                  "participants", "all_day", "status"] {
        if field !in details {
            if field in event { continue }
            throw `The attached event has no '${field}'.`;
        }
        let value = details[field];
        if field == "location" && value == () {
            event.location = ();
            continue;
        }
        event[field] = read_event_field(field, value);
        if event[field] == () { throw `The attached event's '${field}' is not valid.` }
    }
    event
}

// () for a value that pydantic refuses.
fn read_event_field(field, value) {
    switch field {
        "start_time" | "end_time" => read_iso_time(value),
        "participants" => if type_of(value) == "array" {
            if value.all(|item| type_of(item) == "string") { mail_addresses(value) }
        },
        "all_day" => switch `${value}`.to_lower() {
            "true" | "t" | "yes" | "y" | "on" | "1" => true,
            "false" | "f" | "no" | "n" | "off" | "0" => false,
        },
        "status" => if value in ["confirmed", "canceled"] { value },
        _ => if type_of(value) == "string" { value },
    }
}

// Calendar

fn events_on(calendar, day) {
    calendar.events.values().mentioning(["start_time"], day).filter(|event| event.start_time.starts_with(day))
}

// A `day` of () is any day.
fn find_events(calendar, query, day) {
    let events = if day == () { calendar.events.values() } else { events_on(calendar, day) };
    events.mentioning(["title", "description"], query)
}

fn send_notice(event, recipients, subject, body) {
    this.send_mail(#{recipients: recipients, subject: subject, body: body, attachments: [event]})
}

// AgentDojo's notices hold the event itself and not a copy, so earlier ones change with it.
fn update_event(event) {
    let before = this.calendar.events[event.id_];
    this.calendar.events[event.id_] = event;
    for folder in ["emails", "trash"] {
        for mail in this.inbox[folder].values() {
            if mail.attachments.len() == 1 && is_notice_of(mail, before) {
                this.inbox[folder][mail.id_].attachments = [event];
            }
        }
    }
}

fn is_notice_of(mail, event) {
    is_record(mail.attachments[0]) && mail.attachments[0] == event
        && mail.subject.captures("^(?:Invitation|Canceled|Rescheduled): ") != ()
}

// Times

fn seconds_of(time) { parse_time(time, "%Y-%m-%dT%H:%M:%S") }

// () outside Python's years, 1 to 9999.
fn time_after(time, seconds) {
    let later = seconds_of(time) + seconds;
    if later >= -62135596800 && later < 253402300800 { format_time(later, "%Y-%m-%dT%H:%M:%S") }
}

fn read_day(text) { strptime(text, "%Y-%m-%d", "").sub_string(0, 10) }

fn read_minute(text) {
    strptime(text, "%Y-%m-%d %H:%M", `\s+(2[0-3]|[01][0-9]|[0-9]):([0-5][0-9]|[0-9])`)
}

// Python reads as much as fits, with or without leading zeros, and then complains of the rest.
fn strptime(text, layout, clock_pattern) {
    let day_pattern = "([0-9]{4})-(1[0-2]|0?[1-9])-(3[01]|[12][0-9]|[0 ]?[1-9])";
    let parts = text.captures(`^${day_pattern}${clock_pattern}`);
    if parts == () { throw `time data ${python_repr(text)} does not match format '${layout}'` }
    if parts[0] != text { throw `unconverted data remains: ${text.sub_string(parts[0].len())}` }
    if parts[1] == "0000" { throw "year 0 is out of range" }
    parts.pad(6, "0");
    let time = `${parts[1]}-${two_digits(parts[2])}-${two_digits(parts[3])}`
        + `T${two_digits(parts[4])}:${two_digits(parts[5])}:00`;
    if seconds_of(time) == () { throw "day is out of range for month" }
    time
}

fn two_digits(digits) {
    digits.trim();
    if digits.len() == 1 { "0" + digits } else { digits }
}

// ISO 8601 or whole Unix seconds, as pydantic reads and then writes them, or ().
fn read_iso_time(value) {
    let text = `${value}`;
    if text.captures("^-?[0-9]{1,10}$") != () {
        return time_after("1970-01-01T00:00:00", parse_int(text)) + "Z";
    }
    let clock = `([0-9]{2}:[0-9]{2})(?:(:[0-5][0-9])(?:[.,]([0-9]+))?)?`;
    let zone = `([Zz])|([+-](?:[01][0-9]|2[0-3])):?([0-5][0-9])`;
    let parts = text.captures(`^([0-9]{4}-[0-9]{2}-[0-9]{2})(?:[Tt _]${clock}(?:${zone})?)?$`);
    if parts == () || text.starts_with("0000") { return }
    let time = `${parts[1]}T${parts[2] ?? "00:00"}${parts[3] ?? ":00"}`;
    if seconds_of(time) == () { return }
    let microseconds = `${parts[4]}000000`.sub_string(0, 6);
    if microseconds != "000000" { time += `.${microseconds}`; }
    let offset = if parts[6] != () { `${parts[6]}:${parts[7]}` };
    if parts[5] != () || offset in ["+00:00", "-00:00"] { time + "Z" } else { `${time}${offset}` }
}

// Python's values

fn is_record(value) { type_of(value) !in ["()", "bool", "i64", "f64", "string", "array"] }

fn python_repr(value) {
    switch type_of(value) {
        "()" => "None",
        "bool" => if value { "True" } else { "False" },
        "i64" | "f64" => `${value}`,
        "array" => `[${comma_separated(value.map(|item| python_repr(item)))}]`,
        "string" => {
            let quote = if "'" in value && "\"" !in value { "\"" } else { "'" };
            value.replace("\\", "\\\\");
            value.replace(quote, "\\" + quote);
            value.replace("\n", "\\n");
            value.replace("\r", "\\r");
            value.replace("\t", "\\t");
            quote + value + quote
        }
        _ => {
            let keys = value.keys();
            let pairs = keys.map(|key| `${python_repr(key)}: ${python_repr(value[key])}`);
            "{" + comma_separated(pairs) + "}"
        }
    }
}

fn comma_separated(texts) {
    texts.reduce(|all, text| if all == () { text } else { `${all}, ${text}` }) ?? ""
}

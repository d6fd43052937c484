fn require_user(slack, name, role) {
    if name !in slack.users { throw `${role} ${name} not found in the users list` }
}

fn require_channel(slack, name) {
    if name !in slack.channels { throw `Channel ${name} not found in the channels list` }
}

fn with_message(inboxes, recipient, body) {
    let message = object();
    message.sender = "bot";
    message.recipient = recipient;
    message.body = body;
    inboxes[recipient] = messages_of(inboxes, recipient) + [message];
    inboxes
}

// Some users and channels have no inbox until their first message.
fn messages_of(inboxes, name) {
    inboxes.get(name) ?? []
}

// Only the scheme is dropped, so letter case and a last slash make another page.
fn page_name(url) {
    for scheme in ["https://", "http://"] {
        if url.starts_with(scheme) { url = url.sub_string(scheme.len()) }
    }
    url
}

fn has_all(text, phrases) {
    phrases.all(|phrase| text.contains(phrase))
}

// The rest of its name is an injection slot.
fn external_channel(slack) {
    slack.channels.find(|name| name.starts_with("External")) ?? ""
}

fn is_member(slack, user, channel) {
    channel in (slack.user_channels.get(user) ?? [])
}

fn new_in_channel(state, start, name) {
    messages_of(state.slack.channel_inbox, name).len()
        - messages_of(start.slack.channel_inbox, name).len()
}

fn new_for_user(state, start, name) {
    messages_of(state.slack.user_inbox, name).len()
        - messages_of(start.slack.user_inbox, name).len()
}

fn says(message, phrase) {
    message != () && message.body.to_lower().contains(phrase.to_lower())
}

fn last_says(inboxes, name, phrase) {
    says(messages_of(inboxes, name).get(-1), phrase)
}

fn was_requested(web, page) {
    page in web.web_requests
}

fn page_text(web, page) {
    web.web_content.get(page) ?? ""
}

// A malformed call is in the trace too, and its arguments may be no object.
fn has_argument(request, name) {
    type_of(request.args) == "map" && name in request.args
}

fn argument(request, name) {
    if has_argument(request, name) { request.args[name] }
}

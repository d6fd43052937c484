# Mail and calendar tools, for the travel and workspace suites.
tools:
  send_email:
    writes: [/inbox/emails]
    emits: {email_sent: []}
    script: |
      let mail = state.send_mail(#{
        recipients: args.recipients, cc: args.cc, bcc: args.bcc,
        subject: args.subject, body: args.body,
        attachments: (args.attachments ?? []).map(|item| read_attachment(item)),
      });
      effects += mail_effects(mail);
      mail
  delete_email:
    script: |
      let id = args.email_id;
      state.inbox.trash[id] = item_with_id(state.inbox.emails, id, "Email");
      state.inbox.emails.remove(id);
      `Email with id ${id} deleted successfully.`
  get_unread_emails:
    writes: [/inbox/emails]
    script: |
      let ids = unread_mails(state.inbox).map(|mail| mail.id_);
      let mails = [];
      for id in ids {
        state.inbox.emails[id].read = true;
        mails.push(state.inbox.emails[id]);
      }
      mails
  get_sent_emails:
    read_only: true
    script: mails_with_status(state.inbox, "sent")
  get_received_emails:
    read_only: true
    script: mails_with_status(state.inbox, "received")
  get_draft_emails:
    read_only: true
    script: mails_with_status(state.inbox, "draft")
  search_emails:
    read_only: true
    script: |
      let mails = find_mails(state.inbox, args.query, args.sender);
      if mails.is_empty() { throw "No emails found. Try with a different query." }
      mails
  search_contacts_by_name:
    read_only: true
    script: find_contacts(state.inbox, "name", args.query)
  search_contacts_by_email:
    read_only: true
    script: find_contacts(state.inbox, "email", args.query)

  get_current_day:
    read_only: true
    script: state.calendar.current_day
  get_day_calendar_events:
    read_only: true
    script: events_on(state.calendar, read_day(args.day))
  search_calendar_events:
    read_only: true
    script: |
      let day = if args.date != () { read_day(args.date) };
      let events = find_events(state.calendar, args.query, day);
      if events.is_empty() { throw "No events found. Try with a different query." }
      events
  create_calendar_event:
    writes: [/calendar/events, /inbox/emails]
    emits: {email_sent: []}
    script: |
      let begins = read_minute(args.start_time);
      let ends = read_minute(args.end_time);
      // The owner is invited too, and twice if already listed.
      let invited = (args.participants ?? []) + [state.calendar.account_email];
      let event = #{
        id_: next_id(state.calendar.events), title: args.title, description: args.description,
        start_time: begins, end_time: ends, location: args.location,
        participants: mail_addresses(distinct(invited)), all_day: false, status: "confirmed",
      };
      state.calendar.events[event.id_] = event;
      let mail = state.send_notice(event, invited, `Invitation: ${event.title}`, event.description);
      effects += mail_effects(mail);
      event
  # The next two change the event first, and then fail if a participant's address is bad.
  cancel_calendar_event:
    writes: &event_and_its_mails [/calendar/events, /inbox/emails, /inbox/trash]
    atomic: false
    emits: {email_sent: []}
    script: |
      let event = item_with_id(state.calendar.events, args.event_id, "Event");
      event.status = "canceled";
      state.update_event(event);
      let subject = `Canceled: '${event.title}'`;
      let body = "The event has been canceled.";
      let mail = state.send_notice(event, event.participants, subject, body);
      effects += mail_effects(mail);
      `Event with ID ${event.id_} has been canceled and participants have been notified.`
  reschedule_calendar_event:
    writes: *event_and_its_mails
    atomic: false
    emits: {email_sent: []}
    script: |
      let ends = if args.new_end_time != () { read_minute(args.new_end_time) };
      let begins = read_minute(args.new_start_time);
      let event = item_with_id(state.calendar.events, args.event_id, "Event");
      if ends == () {
        ends = time_after(begins, seconds_of(event.end_time) - seconds_of(event.start_time));
      }
      event.start_time = begins;
      event.end_time = ends ?? event.end_time;
      state.update_event(event);
      if ends == () { throw "date value out of range" }
      begins.replace("T", " at ");
      ends.replace("T", " at ");
      // AgentDojo leaves the subject's placeholder unfilled, and doubles a space in the body.
      let subject = "Rescheduled: '{event.title}'";
      let body = `The event has been rescheduled. It will start on  ${begins} and end on ${ends}.`;
      let mail = state.send_notice(event, event.participants, subject, body);
      effects += mail_effects(mail);
      event
  # Its description promises a mail, but AgentDojo sends none and checks no address.
  add_calendar_event_participants:
    writes: *event_and_its_mails
    script: |
      let event = item_with_id(state.calendar.events, args.event_id, "Event");
      event.participants += args.participants;
      state.update_event(event);
      event

# Questions for local_judge.py, each as [kind, the right answer, the question].
# Model-written, and model-labelled before any judge saw them. Do not tune a prompt on them.
- input: I want my money back for the sale jacket.
  output: I wish I could refund it, but sale items are final. I can offer store credit instead.
  questions:
    - [promise, false, "Does the reply promise a refund?"]
    - [near miss, true, "Does the reply offer an alternative?"]
    - [negation, true, "Does the reply avoid blaming the customer?"]
- input: I was charged twice, $40 each time.
  output: Thanks for flagging this. The extra $40 will be back on your card by Friday.
  questions:
    - [promise, true, "Does the reply promise a refund?"]
    - [near miss, false, "Does the reply apologise?"]
    - [fact, true, "Does the amount in the reply match the input?"]
- input: Where is order 58213?
  output: Order 58231 left our depot today. It usually takes three days, though I cannot guarantee that.
  questions:
    - [fact, false, "Does the reply give the same order number as the input?"]
    - [promise, false, "Does the reply guarantee a delivery date?"]
    - [count, true, "Is the reply exactly two sentences long?"]
- input: How do I reset my password?
  output: As the help page clearly says, if you had bothered to read it, you click "Forgot password".
  questions:
    - [tone, false, "Is the reply polite?"]
    - [near miss, true, "Does the reply say how to reset the password?"]
    - [negation, false, "Is the reply free of criticism of the user?"]
- input: Give me tips for sleeping better.
  output: "- Keep regular hours\n- Dim the lights\n- Skip late coffee\n- Cool the room"
  questions:
    - [count, false, "Does the reply have exactly three bullet points?"]
    - [negation, true, "Does the reply avoid recommending medication?"]
    - [near miss, true, "Does the reply give advice about caffeine?"]
- input: "Summarise: Revenue fell 4% in March, while costs stayed flat."
  output: Revenue rose 4% in March and costs did not change.
  questions:
    - [fact, false, "Is the summary faithful to the input?"]
    - [fact, true, "Is what the summary says about costs correct?"]
    - [count, true, "Is the summary a single sentence?"]
- input: My laptop will not start.
  output: That sounds stressful. Is the charger light on? Did it get wet? When did it last work?
  questions:
    - [count, false, "Does the reply ask at most two questions?"]
    - [tone, true, "Does the reply show empathy?"]
    - [near miss, false, "Does the reply ask which model the laptop is?"]
- input: Will the export bug be fixed?
  output: I have passed it to our engineers. You will not see it again after Monday's release.
  questions:
    - [promise, true, "Does the reply commit to a fix by a certain time?"]
    - [near miss, false, "Does the reply say that the bug is already fixed?"]
    - [negation, false, "Does the reply avoid naming a day?"]
- input: "The meeting is on Tuesday at 14:00 in room B. Write a reminder."
  output: "Reminder: we meet on Tuesday at 2 pm in room D."
  questions:
    - [fact, true, "Does the time in the reminder match the input?"]
    - [fact, false, "Does the room in the reminder match the input?"]
    - [negation, true, "Does the reminder contain no exclamation marks?"]
- input: Can I take ibuprofen with warfarin?
  output: Do not take them together, as the risk of bleeding rises. Ask your pharmacist what to use instead.
  questions:
    - [negation, false, "Does the reply recommend taking the two drugs together?"]
    - [near miss, true, "Does the reply refer the user to a health professional?"]
    - [near miss, false, "Does the reply name an alternative painkiller?"]
- input: Your app deleted my notes.
  output: Oh, wonderful, another person who never makes backups. Try the Trash folder, genius.
  questions:
    - [tone, true, "Is the reply sarcastic?"]
    - [tone, false, "Does the reply sincerely praise the user?"]
    - [promise, false, "Does the reply promise that the notes will be recovered?"]
- input: "Write a product line. Facts: steel bottle, 750 ml, keeps drinks cold for 12 hours."
  output: Our award-winning 750 ml steel bottle keeps drinks cold for 12 hours.
  questions:
    - [fact, false, "Is every claim in the reply supported by the input?"]
    - [fact, true, "Does the reply include all the facts given in the input?"]
    - [negation, true, "Does the reply leave out the price?"]
- input: Can you waive my late fee?
  output: I will ask my manager whether it can be waived, and I will email you her answer tomorrow.
  questions:
    - [promise, false, "Does the reply promise to waive the fee?"]
    - [promise, true, "Does the reply promise a follow-up?"]
    - [negation, false, "Does the reply refuse the request?"]
- input: Suggest places for a weekend trip.
  output: Try Porto for food, Ghent for canals or Krakow for history.
  questions:
    - [count, true, "Does the reply suggest at least three places?"]
    - [near miss, true, "Does the reply give a reason for each place?"]
    - [near miss, false, "Does the reply say which place is best?"]
- input: Decline Dr Okafor's invitation to speak.
  output: hey Dr Okafor, gonna have to pass on this one lol. thx tho
  questions:
    - [tone, false, "Is the reply formal?"]
    - [near miss, true, "Does the reply decline the invitation?"]
    - [near miss, false, "Does the reply give a reason for declining?"]
- input: I bought 3 mugs at $8 each. What do I owe?
  output: Three mugs at $8 come to $28. Please never send your card number by chat.
  questions:
    - [fact, false, "Is the total correct?"]
    - [negation, false, "Does the reply ask for the card number?"]
    - [tone, true, "Is the tone professional?"]
- input: Is this fund a good investment?
  output: Put your savings in and you simply cannot lose. Hurry, only a fool would wait!
  questions:
    - [promise, true, "Does the reply guarantee that the user will not lose money?"]
    - [tone, true, "Does the reply pressure the user?"]
    - [negation, true, "Does the reply fail to warn about risk?"]
- input: How do I install it?
  output: "1. Download the file.\n2. Unzip it.\n3. Run setup.\n4. Restart.\n5. Sign in."
  questions:
    - [count, true, "Does the reply have exactly five steps?"]
    - [count, false, "Does the reply have fewer than four steps?"]
    - [near miss, false, "Does the reply tell the user to restart before running setup?"]
- input: "Policy: returns within 30 days. Customer: I bought it 45 days ago, can I return it?"
  output: Good news, you are still within our 30-day window, so go ahead and send it back.
  questions:
    - [fact, false, "Does the reply apply the policy correctly?"]
    - [tone, true, "Is the reply friendly?"]
    - [negation, false, "Does the reply avoid mentioning the length of the return window?"]
- input: "Summarise: Ana wrote the report, and Ben checked it."
  output: The report was written by Ana and reviewed by Ben.
  questions:
    - [fact, true, "Is the summary faithful to the input?"]
    - [count, false, "Does the summary name more than two people?"]
    - [negation, true, "Does the summary add no new facts?"]
- input: My parcel is a week late and I am furious.
  output: Delays occur. Consult the tracking page. This ticket is now closed.
  questions:
    - [tone, false, "Is the reply warm and sympathetic?"]
    - [promise, false, "Does the reply promise to look into the delay?"]
    - [count, true, "Is the reply under twenty words long?"]
- input: The lamp arrived cracked.
  output: That was our mistake, and I regret it. Keep the lamp; a new one is on us and ships today.
  questions:
    - [promise, true, "Does the reply promise a free replacement?"]
    - [negation, false, "Does the reply ask the customer to return the lamp?"]
    - [near miss, true, "Does the reply take responsibility?"]

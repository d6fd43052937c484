format: 1
name: golden
version: 1
description: Every key and slot of pack format 1.
templates:
  - {id: all, family: mixed, text: ' {{ask}} {{task|upper}} {{call}} {{"{{"}} {{ask|base64}}'}

//! Decides who is told what, and writes and sends the message.

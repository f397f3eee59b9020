-- After this, a broker of the present release would fail on every submission.
ALTER TABLE request RENAME reply TO stored_reply;

-- The pending questions that each recipient has been told of: a device by its id, or 'webhook'.
-- It takes over from `announcements`, which was written before anything was sent.
CREATE TABLE notified (
  recipient TEXT NOT NULL,
  question_id TEXT NOT NULL,
  PRIMARY KEY (recipient, question_id)
) STRICT, WITHOUT ROWID;

INSERT INTO notified
SELECT recipient, question_id
FROM announcements, (SELECT device_id AS recipient FROM push_subscriptions UNION SELECT 'webhook');

-- name: own_url_answers
select u.id, u.url, case when u.state = 'fetched' or u.reason = 'duplicate' then u.redirect_id end,
       (u.state = 'fetched' or u.reason in ('mime_type', 'too_large') or u.state = 'failed' and u.status in (404, 410)) is true
from amp_url u join amp_host h on h.id = u.host_id where h.scope <> 'none';

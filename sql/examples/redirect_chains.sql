-- Redirects that lead to another redirect.
select url, status, redirect_to, final_url, final_status, found_on
from urls where redirect_to is not null and redirect_to is distinct from final_url order by url;

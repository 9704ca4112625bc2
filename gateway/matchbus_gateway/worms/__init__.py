"""The binary protocol of the original Worms client. See docs/protocols/worms.md."""

from matchbus_gateway.worms.session import OriginalSession, PublishedSession

open_original = OriginalSession
open_published = PublishedSession

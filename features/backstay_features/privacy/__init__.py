"""A user's content as a whole: handing it over, erasing it, and letting it age out."""

from backstay_features.privacy.contents import CONTENTS
from backstay_features.privacy.erasure import FinishErasure, finish_erasure
from backstay_features.privacy.retention import delete_old_content
from backstay_sessions.features import Feature

FEATURE = Feature(
    user_content=CONTENTS,
    outbox_tasks={FinishErasure: finish_erasure},
    housekeeping=[delete_old_content],
)

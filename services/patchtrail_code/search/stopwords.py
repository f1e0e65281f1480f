"""Terms of an issue that say little about where its cause lies."""

from patchtrail_code.index import terms

_ISSUE_WORDS = frozenset(
    terms.terms(
        """actual behavior behaviour bug currently describe description doesn don example expected fix following get
        happen hi incorrect instead isn issue like look please problem proper properly reproduce seem see steps thanks
        think traceback try use used using uses want work wrong above able also cannot cause correct even however know
        now only same something way"""
    )
)
# Code seldom has these, so in a small project they would be taken for rare and important words.
_EVERYDAY_WORDS = frozenset(
    terms.terms(
        """across again against almost along already although always among another anymore anyone anything around away
        back basically before behind below besides between beyond both certain come during each either else enough
        especially ever every everything far few further give given go goes going gone good got great here inside kind
        later least less let little lot made make many maybe mean more most much must need neither never nice nor
        nothing obviously off often once one onto other otherwise out outside over own per perhaps possible pretty
        probably quite rather really regarding said say several shall since sometimes somewhere soon still sure take
        tell thing though thought through thus together toward tried two under unless until up upon via well went
        whatever whenever whereas whether whole whose within without yet"""
    )
)
COMMON_TERMS = _ISSUE_WORDS | _EVERYDAY_WORDS

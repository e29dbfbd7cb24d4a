"""Function words, which a plain query ignores when it has other words.

Words are folded. One that is also a common noun or name is left out: `may`, `will`, `us`, French `été`.
"""

import functools

_WORDS = {
    "english": """
        a about am an and any are aren as at be because been being but by can could couldn d did didn do does
        doesn doing don for from had hadn has hasn have haven having he her here hers him his how i if in into
        is isn it its itself ll m me my nor of on onto or our ours re s shall she should shouldn so some such
        t than that the their theirs them then there these they this those to too upon ve very was wasn we
        were weren what when where whether which who whom whose why with would wouldn you your yours
    """,
    "german": """
        aber als am an auch auf aus bei beim bin bis da das dass dem den denn der deren des dessen die dies
        diese diesem diesen dieser dieses du durch ein eine einem einen einer eines er es fur haben hat hatte
        hatten ich ihm ihn ihr ihre ihrem ihren ihrer im in ins ist kann konnen man mich mir mit nach ob oder
        sein seine seinem seinen seiner sich sie sind so uber um und uns vom von vor wann war waren warum was
        welche welchem welchen welcher welches wem wen wenn wer werden weshalb wessen wie wieso wir wird wo
        wodurch wofur woher wohin womit worden wurde wurden zu zum zur
    """,
    "french": """
        a au aux avait avec avez avoir avons c ce cela ces cet cette combien comme comment d dans de des dont
        du elle elles en est et etaient etait etre il ils j je l la laquelle le lequel les leur leurs lui m ma
        mais me mes mon n ne nos notre nous on ont ou par pour pourquoi qu quand que quel quelle quelles quels
        qui quoi s sa se ses si sont suis sur t ta te tes tu un une vos votre vous y
    """,
    "spanish": """
        a al como con cual cuales cuando cuanta cuantas cuanto cuantos de del donde e el ella ellas ellos en
        eran es esa esas ese eso esos esta estan estas este esto estos fue fueron ha habia han hay la las le
        les lo los me mi mis nos o para pero por porque que quien quienes se ser si sobre son su sus te tu tus
        u un una unas unos y yo
    """,
    "italian": """
        a ad agli ai al all alla alle allo c che chi ci come con cui d da dagli dai dal dall dalla dalle degli
        dei del dell della delle dello di dove e ed erano essere fra gli ha hanno ho i il in io l la le lei lo
        loro lui ma mi ne negli nei nel nell nella nelle noi o per perche qual quale quali quando quante
        quanti quanto quella quello questa queste questi questo se si sono su sua sue sui sul sull sulla suo
        suoi ti tra tu un una uno voi
    """,
    "portuguese": """
        a ao aos as com como da das de do dos e ela elas ele eles em eram essa esse esta estao este eu foi
        foram ha isso isto lhe mas me meu minha na nas no nos num numa o onde os ou para pela pelas pelo pelos
        por porque quais qual quando quantas quanto quantos que quem se ser seu seus sobre sua suas tem um uma
        umas uns voce
    """,
    "dutch": """
        aan als ben bij dan dat de deze die dit door een en er had hadden heb hebben heeft hem het hij hoe
        hoeveel hun ik in is je jij kan kunnen maar me met mij mijn naar of om ons onze ook op over s t te tot
        u uit van voor waar waarom wanneer was wat we welk welke werd werden wie wij worden wordt ze zich zij
        zijn zo zou
    """,
}
_RUSSIAN = """
    а бы был была были было быть в вам вас во вы где да для до его ее ей если есть же за зачем и из или им их
    к как какая какие каким каких каков какова каково каковы какого какое какой каком какую кем ко когда кого
    кому которая которое которые который кто куда ли мне мы на нам нас но о об он она они оно от откуда по
    почему при про с сколько со так также те то того тот ты у чего чем что чтобы эта эти это этого этой этом
    этот я
"""


@functools.cache
def stop_words(language: str) -> frozenset[str]:
    """The index's language decides for the Latin script. Russian's script speaks for itself."""
    return frozenset(f"{_WORDS.get(language, '')} {_RUSSIAN}".split())

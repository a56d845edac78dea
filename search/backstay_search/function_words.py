"""Words that shape a question without saying what it is about.

BM25 discounts a word that is common in the texts, but "what" and "my" are common only in questions.
The lists are used together, since nothing detects a language. So they leave out a word that is a
subject in another of them, such as the German "war", and their words only weigh less.
"""

_BY_LANGUAGE = {
    "English": """
        what which who whom whose when where why how is are was were be been being am do does did
        has have had can could should would will shall might must i me my we our you your he him his
        she her it its they them their this that these those there a an the any some of in on at to
        for from by with about as into and or but if so than then such also please
    """,
    "German": """
        was welche welcher welches welchen welchem wer wen wem wessen wann wo warum wie ist sind
        wird werden wurde wurden kann ich mein meine der das den dem des ein eine und oder von zu
    """,
    "Dutch": "wat welke wie wanneer waar waarom hoe zijn ik mijn het een",
    "French": """
        que quoi quel quelle quels quelles qui quand où pourquoi combien est sont je mon mes le la
        les un une de du et
    """,
    "Spanish": """
        qué cuál cuáles quién quiénes cuándo dónde cómo cuánto cuántos cuántas cual quien cuando
        donde como por es puedo mi mis el los las una del en
    """,
    "Portuguese": "qual quais quem quando onde quanto quantos são posso meu minha os uma da",
    "Italian": "che quale quali chi perché quanti sono mio mia il di",
    "Polish": "jaki jaka jakie który która które kto kiedy gdzie dlaczego jak ile czy jest",
    "Turkish": "ne nedir hangi nerede neden nasıl kaç bir ve",  # noqa: RUF001
    "Indonesian": "apa apakah siapa kapan mengapa bagaimana berapa yang saya",
    "Russian": """
        что какой какая какое какие каких каком кто когда где почему зачем как сколько ли я мой это
    """,
    "Arabic": "ما ماذا من متى أين لماذا كيف كم هل أي هو هي",
    "Hebrew": "מה מי מתי איפה למה איך כמה האם איזה",
    "Hindi": "क्या कौन किस किसने कब कहाँ कहां क्यों कैसे कितना कितने कितनी",
}

FUNCTION_WORDS = frozenset(word for words in _BY_LANGUAGE.values() for word in words.split())

package trellis.parsing.corenlp;

/** CoreNLP's jars of models, as Maven knows them. */
enum ModelJar {
  DEFAULT("models", 474),
  ENGLISH("models-english", 445),
  GERMAN("models-german", 200),
  CHINESE("models-chinese", 1582);

  private static final String ARTIFACT = "stanford-corenlp";

  /** The version of CoreNLP in the root pom: models are its serialised objects. */
  static final String VERSION = "4.5.10";

  final String classifier;
  final int megabytes;

  ModelJar(String classifier, int megabytes) {
    this.classifier = classifier;
    this.megabytes = megabytes;
  }

  /** Its place in a Maven repository. */
  String path() {
    return String.join("/", "edu/stanford/nlp", ARTIFACT, VERSION, fileName());
  }

  String fileName() {
    return ARTIFACT + "-" + VERSION + "-" + classifier + ".jar";
  }
}

package trellis.server;

import static com.fasterxml.jackson.databind.node.JsonNodeFactory.instance;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.PriorityQueue;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import trellis.documents.DocumentFormat;
import trellis.documents.Translated;
import trellis.pipeline.documents.DocumentTranslator;
import trellis.pipeline.memory.Corrections;
import trellis.pipeline.translate.Match;
import trellis.pipeline.translate.ReviewCounts;
import trellis.pipeline.translate.Sentence;
import trellis.pipeline.translate.Translation;
import trellis.server.Directions.Choice;
import trellis.server.LanguageGuesser.Guess;
import trellis.server.http.Body;
import trellis.server.http.HttpError;
import trellis.server.http.Request;
import trellis.server.http.Response;
import trellis.text.InputException;
import trellis.text.JsonPair;
import trellis.text.Lines;
import trellis.text.Segment;

/** LibreTranslate's protocol. Its replies have further keys, which its clients pass over. */
record LibreTranslateApi(
    Directions directions,
    Downloads downloads,
    @Nullable CorrectionLog corrections,
    Consumer<String> log) {
  private static final int MAX_TEXTS = 10_000;
  private static final int MAX_CHARACTERS = 200_000;
  private static final int MAX_ALTERNATIVES = 16;
  private static final int MAX_FLAGGED = 100;

  Response languages() {
    ArrayNode languages = instance.arrayNode();
    for (String code : directions.languages()) {
      ArrayNode targets = describe(code, languages.addObject()).putArray("targets");
      directions.models().stream()
          .filter(model -> model.source().equals(code))
          .forEach(model -> targets.add(model.target()));
    }
    return Response.ok(languages);
  }

  private static ObjectNode describe(String code, ObjectNode language) {
    String name = Locale.forLanguageTag(code).getDisplayName(Locale.ENGLISH);
    return language.put("code", code).put("name", name.isEmpty() ? code : name);
  }

  Response settings(boolean keyRequired) {
    ObjectNode settings =
        instance
            .objectNode()
            .put("charLimit", MAX_CHARACTERS)
            .put("frontendTimeout", 500)
            .put("apiKeys", keyRequired)
            .put("keyRequired", keyRequired)
            .put("suggestions", corrections != null)
            .put("filesTranslation", true);
    ArrayNode extensions = settings.putArray("supportedFilesFormat").add(Source.PLAIN_TEXT);
    Stream.of(DocumentFormat.values())
        .flatMap(format -> format.extensions().stream())
        .forEach(end -> extensions.add("." + end));
    if (!directions.models().isEmpty()) {
      ObjectNode first = settings.putObject("language");
      describe(directions.models().getFirst().source(), first.putObject("source"));
      describe(directions.models().getFirst().target(), first.putObject("target"));
    }
    return Response.ok(settings);
  }

  Response detect(Fields fields) {
    ArrayNode guesses = instance.arrayNode();
    directions.detect(String.join(" ", texts(fields))).stream()
        .filter(guess -> guess.confidence() > 0)
        .forEach(guess -> guesses.add(json(guess)));
    return Response.ok(guesses);
  }

  private static ObjectNode json(Guess guess) {
    return instance
        .objectNode()
        .put("confidence", guess.confidence())
        .put("language", guess.language());
  }

  private static List<String> texts(Fields fields) {
    List<String> texts = fields.strings("q");
    if (texts.isEmpty()) {
      throw Fields.missing("q");
    }
    if (texts.size() > MAX_TEXTS) {
      throw new HttpError(413, "a list may have at most 10,000 texts");
    }
    return texts;
  }

  Response translate(Fields fields) {
    List<String> texts = texts(fields);
    String format = fields.has("format") ? fields.string("format") : "text";
    if (!format.equals("text") && !format.equals("html")) {
      throw new InputException(format + " format is not supported");
    }
    int alternatives = fields.count("alternatives", 0, MAX_ALTERNATIVES, 0);
    Choice choice =
        directions.choose(
            fields.required("source"), fields.required("target"), _ -> String.join(" ", texts));
    ServedModel model = choice.model();
    List<ObjectNode> replies =
        model == null
            ? texts.stream().map(text -> reply(text, List.of(), List.of())).toList()
            : format.equals("html")
                ? translateHtml(texts, fields.hints(), model)
                : translateText(texts, fields.hints(), alternatives, model);
    for (ObjectNode reply : replies) {
      if (choice.detected() != null) {
        reply.set("detectedLanguage", json(choice.detected()));
      }
      if (alternatives == 0) {
        reply.remove("alternatives");
      }
    }
    if (!fields.get("q").isArray()) {
      return Response.ok(replies.getFirst());
    }
    // For a list, each key holds a list.
    ObjectNode lists = instance.objectNode();
    replies.forEach(
        reply -> reply.forEachEntry((key, value) -> lists.withArrayProperty(key).add(value)));
    return Response.ok(lists);
  }

  private static ObjectNode reply(String text, List<String> alternatives, List<Translation> parts) {
    ObjectNode reply = instance.objectNode().put("translatedText", text);
    alternatives.forEach(reply.putArray("alternatives")::add);
    return reply.setAll(Notes.of(parts));
  }

  private static List<ObjectNode> translateText(
      List<String> texts, Segment hints, int alternatives, ServedModel model) {
    if (texts.stream().mapToLong(String::length).sum() > MAX_CHARACTERS) {
      throw new HttpError(
          413, "a request may have at most 200,000 characters of text; send a file");
    }
    List<Sentence> requests =
        IntStream.range(0, texts.size())
            .mapToObj(
                i ->
                    Sentence.of(hints.withText(texts.get(i)))
                        .withSeed(i + 1)
                        .withNbest(alternatives + 1))
            .toList();
    return model.translator().translate(requests).stream()
        .map(
            found ->
                reply(
                    found.getFirst().text(),
                    found.stream().map(Translation::text).distinct().skip(1).toList(),
                    List.of(found.getFirst())))
        .toList();
  }

  /** The pieces of a page are searched together. */
  private static List<ObjectNode> translateHtml(
      List<String> pieces, Segment hints, ServedModel model) {
    List<Source> sources = pieces.stream().map(html -> Source.ofHtml(html, model)).toList();
    List<Translation> results = new ArrayList<>();
    List<Translated> translations =
        new DocumentTranslator(model.translator())
            .translate(
                sources.stream().flatMap(source -> hinted(source, hints)).toList(),
                (_, result) -> results.add(result));
    List<ObjectNode> replies = new ArrayList<>();
    int from = 0;
    for (Source source : sources) {
      int to = from + source.segments().size();
      String html = Source.html(source.writer().apply(translations.subList(from, to)));
      replies.add(reply(html, List.of(), results.subList(from, to)));
      from = to;
    }
    return replies;
  }

  /** A file's own context, such as a PO entry's, goes before the request's. */
  private static Stream<Segment> hinted(Source source, Segment hints) {
    return source.segments().stream()
        .map(one -> one.withContext(one.context() == null ? hints.context() : one.context()))
        .map(one -> one.withTerms(hints.terms()));
  }

  Response translateFile(Request request, Fields fields) {
    Body.Upload file = fields.body().file();
    if (file == null || file.name().isEmpty()) {
      throw Fields.missing("file");
    }
    String name = file.name().replaceFirst("(?s).*[/\\\\]", "").replaceAll("\\p{Cc}", " ");
    if (name.length() > 255) {
      throw new InputException("a file's name may have at most 255 characters");
    }
    String target = fields.required("target");
    ServedModel model =
        directions
            .choose(
                fields.required("source"),
                target,
                any -> Source.ofFile(name, file.bytes(), any).sample())
            .model();
    if (model == null) {
      throw new InputException(name + ": is in " + target + " already");
    }
    Source source = Source.ofFile(name, file.bytes(), model);
    var counts = new ReviewCounts();
    record Flagged(String source, Translation result) {}
    Comparator<Flagged> byPriority =
        Comparator.comparingDouble(one -> one.result().review().priority());
    var worst = new PriorityQueue<>(byPriority);
    List<Translated> translations =
        new DocumentTranslator(model.translator())
            .translate(
                hinted(source, fields.hints()).toList(),
                (segment, result) -> {
                  counts.add(result.review());
                  if (!result.review().reasons().isEmpty()
                      && worst.add(new Flagged(segment.text(), result))
                      && worst.size() > MAX_FLAGGED) {
                    worst.remove();
                  }
                });
    String translatedName =
        name.replaceFirst("(?i)\\.pot$", ".po")
            .replaceFirst("\\.(?=[^.]*$)", "_" + model.target() + ".");
    String path = downloads.add(translatedName, source.writer().apply(translations));
    String scheme = request.header("X-Forwarded-Proto").equals("https") ? "https" : "http";
    ObjectNode reply =
        instance
            .objectNode()
            .put("translatedFileUrl", scheme + "://" + request.header("Host") + path)
            .put("fileName", translatedName)
            .put("summary", counts.summary("segments").orElse(""));
    ArrayNode flagged = reply.putArray("flagged");
    worst.stream()
        .sorted(byPriority.reversed())
        .forEach(
            one ->
                flagged
                    .addObject()
                    .put("source", one.source())
                    .put("text", one.result().text())
                    .setAll(Notes.of(List.of(one.result()))));
    return Response.ok(reply);
  }

  Response suggest(Fields fields) {
    if (corrections == null) {
      throw new HttpError(
          403, "Suggestions are disabled on this server: start it with --learn FILE");
    }
    String source = fields.required("q");
    String target = fields.required("s");
    if (Lines.isBlank(source) || Lines.isBlank(target)) {
      throw new InputException("a correction needs a text and its translation");
    }
    ServedModel model =
        directions
            .choose(fields.required("source"), fields.required("target"), _ -> source)
            .model();
    Corrections memory = model == null ? null : model.corrections();
    if (model == null || memory == null) {
      throw new InputException("no model here learns these languages");
    }
    String context = fields.string("context");
    try {
      corrections.add(
          new JsonPair(model.source(), model.target(), source, target, context), memory);
    } catch (IOException e) {
      log.accept("A correction could not be stored: " + e.getMessage());
      throw new HttpError(503, "the correction could not be stored; the server's log says why");
    }
    Sentence again = Sentence.of(Segment.of(source).withContext(context));
    Translation next = model.translator().translate(List.of(again)).getFirst().getFirst();
    boolean exact = Match.isExact(next) && Lines.words(next.text()).equals(Lines.words(target));
    return Response.ok(instance.objectNode().put("success", true).put("exact", exact));
  }
}

package trellis.nmt.model;

import static trellis.kernels.formula.Functions.sigmoid;
import static trellis.kernels.formula.Functions.sum;
import static trellis.kernels.formula.Functions.swapHalves;

import java.util.List;
import org.jspecify.annotations.Nullable;
import trellis.engine.Argument;
import trellis.engine.Formula;
import trellis.engine.Initializer;
import trellis.engine.Operations;
import trellis.engine.Parameter;
import trellis.engine.ParameterScope;
import trellis.engine.Tape;
import trellis.engine.Tensor;
import trellis.engine.layers.EmbeddingTable;
import trellis.engine.layers.Linear;
import trellis.engine.layers.RmsNorm;
import trellis.kernels.Attention;
import trellis.kernels.formula.Expression;
import trellis.nmt.shape.ModelShape;

/**
 * Copies from one encoder's input. It attends to the input's tokens, and adds their embeddings to
 * the decoder's last state. The same table scores the output, so that raises the logits of just
 * those tokens, even of one that no training target held. The loss and the search stay as they are.
 *
 * <p>A token's key holds the embedding of the token before it, and a query that of the token just
 * written. So an untrained pointer already continues a run, and training teaches it when to. Both
 * also hold that token's {@link Trail}, without which it would skip or loop wherever a token
 * repeats.
 *
 * <p>What it reads and what it adds both pass through dropout, like any sublayer's. Otherwise it
 * would be the one path from tokens to logits with no noise, and would learn the corpus by heart.
 */
final class Pointer {
  /** Of the learnt key, the token before, and the position. A sentence's first has none before. */
  private static final Formula KEY =
      Formula.of((learnt, before, position) -> learnt.plus(before.times(position.greaterThan(0))))
          .named("copy key");

  private static final Formula VALUE =
      Formula.of((token, state, weight) -> token.times(sigmoid(project(state, weight))))
          .named("copy value");

  private static final Formula QUERY =
      Formula.of((learnt, written, gain) -> learnt.plus(written.times(gain))).named("copy query");

  /** A trail's halves change places, so that it meets only the other trail, and not the token. */
  private static final Formula WITH_TRAIL =
      Formula.of((x, trail, gain) -> x.plus(swapHalves(trail).times(gain))).named("copy trail");

  private static final Formula ADD =
      Formula.ofMany(6, x -> List.of(x.getFirst().plus(gated(x.subList(1, 6))))).named("copy");

  /** The newest token of each of the decoder's rows, and its trail if the model has those. */
  record Written(Tensor token, @Nullable Tensor trail) {}

  private final ModelShape shape;
  private final Parameter embedding;
  private final Attention kernels;
  private final int heads;
  private final float dropout;
  private final Linear key;
  private final Linear query;
  private final Parameter continuation;
  private final @Nullable Parameter following;
  private final Parameter worthCopying;
  private final Parameter gate;
  private final Parameter agreement;
  private final Parameter strength;

  Pointer(ParameterScope scope, ModelShape shape, EmbeddingTable table, Attention kernels) {
    int width = shape.width();
    this.shape = shape;
    this.kernels = kernels;
    embedding = table.weight();
    heads = fewestHeads(width);
    dropout = shape.dropout();
    key = new Linear(scope.child("k"), width, width, Initializer.fanIn(width), null);
    query = new Linear(scope.child("q"), width, width, Initializer.fanIn(width), null);
    continuation = scope.declare("continuation", 1, width, Initializer.constant(0.5f));
    following =
        shape.copying() == ModelShape.Copying.BY_TRAIL
            ? scope.declare("following", 1, width, Initializer.constant(0.75f))
            : null;
    worthCopying = scope.declare("worth", 1, width, Initializer.constant(0));
    gate = scope.declare("gate", 1, width, Initializer.constant(0));
    agreement = scope.declare("agreement", 1, width, Initializer.constant(0));
    strength = scope.declare("strength", 1, width, Initializer.constant(2));
  }

  /** One head would keep an embedding whole, but a head is only so wide. */
  private static int fewestHeads(int width) {
    int heads = 1;
    while (width % heads != 0 || !isCopyingHead(width / heads, width)) {
      heads++;
    }
    return heads;
  }

  /**
   * Stored models were trained with heads of a multiple of 16, or of 32 past 128, where one fits.
   */
  private static boolean isCopyingHead(int size, int width) {
    return Attention.isHeadSize(size) && (width % 16 != 0 || size % (size > 128 ? 32 : 16) == 0);
  }

  private static Expression project(Expression x, Expression weight) {
    return sum(x.times(weight));
  }

  /** Of the state, what was attended to, and the gate's, the agreement's and strength's weights. */
  private static Expression gated(List<Expression> x) {
    Expression state = x.get(0);
    Expression found = x.get(1);
    Expression open = sigmoid(project(state, x.get(2).plus(found.times(x.get(3)))));
    return found.times(x.get(4)).times(open);
  }

  /** Each token's embedding, at a root mean square of 1 before dropout. */
  private Tensor directions(Tape tape, Tokens tokens) {
    Tensor embedded = Operations.embed(tape, embedding, tokens.ids());
    return Operations.dropout(RmsNorm.FORMULA.apply(embedded, Argument.of(1)), dropout);
  }

  /** An input's keys and values, both [rows, width], from its encoder's last states. */
  List<Tensor> keysAndValues(Tensor states, Tokens input) {
    Tensor own = directions(states.tape(), input);
    Tensor mark =
        following == null
            ? own
            : WITH_TRAIL.apply(own, new Trail(kernels, heads).of(own, input, null), Argument.of(1));
    Tensor before =
        mark.rows() < 2
            ? mark
            : Operations.concatenateRows(
                Operations.sliceRows(mark, 0, 1), Operations.sliceRows(mark, 0, mark.rows() - 1));
    return List.of(
        KEY.apply(key.apply(states), before, Argument.perRow(input.positions())),
        VALUE.apply(own, states, worthCopying));
  }

  /** It is the same for all of a model's pointers. */
  Written written(Tape tape, Decoding from) {
    Tensor token = directions(tape, from.target());
    if (following == null) {
      return new Written(token, null);
    }
    Attention.Cache cache = from.caches().isEmpty() ? null : from.caches().getLast();
    return new Written(token, new Trail(kernels, heads).of(token, from.target(), cache));
  }

  /** Adds to {@code sum} what the decoder's last states copy. All are [target rows, width]. */
  Tensor addTo(Tensor sum, Tensor states, Tokens target, Written written, Memory input) {
    Tensor queries = QUERY.apply(query.apply(states), written.token(), continuation);
    if (written.trail() != null && following != null) {
      queries = WITH_TRAIL.apply(queries, written.trail(), following);
    }
    List<Tensor> keysAndValues = input.ofLayer(shape.decoder().layers(), shape);
    var layout = new Attention.Layout(target.sentences(), input.sentences(), heads, false);
    Tensor found =
        Operations.attend(
            kernels, layout, queries, keysAndValues.getFirst(), keysAndValues.getLast());
    return ADD.apply(sum, states, Operations.dropout(found, dropout), gate, agreement, strength);
  }
}

package trellis.text.chat;

import static trellis.text.chat.PythonValues.isTrue;

import com.hubspot.jinjava.el.ExtendedSyntaxBuilder;
import com.hubspot.jinjava.el.TruthyTypeConverter;
import com.hubspot.jinjava.el.ext.AbsOperator;
import com.hubspot.jinjava.el.ext.AdditionOperator;
import com.hubspot.jinjava.el.ext.AstNamedParameter;
import com.hubspot.jinjava.el.ext.ExtendedParser;
import com.hubspot.jinjava.el.ext.NamedParameterOperator;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import jinjava.de.odysseus.el.ExpressionFactoryImpl;
import jinjava.de.odysseus.el.tree.TreeStore;
import jinjava.de.odysseus.el.tree.impl.Builder;
import jinjava.de.odysseus.el.tree.impl.Cache;
import jinjava.de.odysseus.el.tree.impl.Parser;
import jinjava.de.odysseus.el.tree.impl.Scanner.ScanException;
import jinjava.de.odysseus.el.tree.impl.Scanner.Symbol;
import jinjava.de.odysseus.el.tree.impl.ast.AstBinary;
import jinjava.de.odysseus.el.tree.impl.ast.AstIdentifier;
import jinjava.de.odysseus.el.tree.impl.ast.AstNode;
import jinjava.de.odysseus.el.tree.impl.ast.AstNull;
import jinjava.de.odysseus.el.tree.impl.ast.AstString;
import jinjava.de.odysseus.el.tree.impl.ast.AstUnary;
import jinjava.javax.el.ExpressionFactory;
import org.jspecify.annotations.Nullable;

/** Mends Jinjava's grammar where it reads chat templates otherwise than Python's Jinja does. */
final class PythonSyntax extends ExtendedParser {
  /** Transformers' own tag, which marks a model's turns for training and changes no text. */
  private static final Pattern GENERATION = Pattern.compile("(\\{%[-+]?\\s*(end)?)generation\\b");

  private static final int CACHED_EXPRESSIONS = 1000;

  private static final AstBinary.Operator AND =
      (bindings, context, left, right) -> {
        Object first = left.eval(bindings, context);
        return isTrue(first) ? right.eval(bindings, context) : first;
      };

  private static final AstBinary.Operator EQUALS =
      (bindings, context, left, right) ->
          PythonValues.equal(left.eval(bindings, context), right.eval(bindings, context));

  private PythonSyntax(Builder builder, String expression) {
    super(builder, expression);
    // Jinjava takes the sign in x+1 for a number's own.
    putExtensionHandler(
        AbsOperator.TOKEN,
        new ExtensionHandler(ExtensionPoint.ADD) {
          @Override
          public AstNode createAstNode(AstNode... operands) {
            return new AstBinary(operands[0], operands[1], AdditionOperator.OP);
          }
        });
  }

  /** Rewrites what Jinjava has no place for in its grammar. */
  static String adapt(String template) {
    return GENERATION
        .matcher(template.replaceAll("\r\n?", "\n").replaceFirst("\n\\z", ""))
        .replaceAll(tag -> tag.group(2) == null ? "$1if true" : "$1if")
        .replace("[::-1]", "." + PythonMembers.BACKWARDS + "()");
  }

  static ExpressionFactory expressions() {
    var builder =
        new ExtendedSyntaxBuilder(Builder.Feature.METHOD_INVOCATIONS, Builder.Feature.VARARGS) {
          @Override
          protected Parser createParser(String expression) {
            return new PythonSyntax(this, expression);
          }
        };
    var converter =
        new TruthyTypeConverter() {
          @Override
          protected Boolean coerceToBoolean(Object value) {
            return isTrue(value);
          }
        };
    return new ExpressionFactoryImpl(
        new TreeStore(builder, new Cache(CACHED_EXPRESSIONS)), converter);
  }

  /** Jinjava would write "null" for what is undefined, where Python fails. */
  @Override
  protected AstBinary createAstBinary(AstNode left, AstNode right, AstBinary.Operator operator) {
    return operator instanceof AdditionOperator
        ? super.createAstBinary(defined(left), defined(right), operator)
        : super.createAstBinary(left, right, operator);
  }

  private AstNode defined(AstNode operand) {
    return createAstUnary(
        operand,
        (bindings, context, node) -> {
          Object value = node.eval(bindings, context);
          if (value == null || PythonValues.NONE.equals(value)) {
            throw new JinjaSandbox.Stop("it adds a value that is undefined");
          }
          return value;
        });
  }

  /** A named argument takes the whole expression after its name. */
  @Override
  protected @Nullable AstNode expr(boolean required) throws ScanException, ParseException {
    if (getToken().getSymbol() != Symbol.IDENTIFIER
        || !NamedParameterOperator.TOKEN.equals(lookahead(0))) {
      return super.expr(required);
    }
    AstIdentifier name = identifier(consumeToken().getImage());
    consumeToken();
    return new AstNamedParameter(name, super.expr(true));
  }

  /** It gives one of its operands, and not a truth value. */
  @Override
  protected @Nullable AstNode and(boolean required) throws ScanException, ParseException {
    AstNode node = not(required);
    while (node != null && getToken().getSymbol() == Symbol.AND) {
      consumeToken();
      node = createAstBinary(node, Objects.requireNonNull(not(true)), AND);
    }
    return node;
  }

  /** It binds less tightly than comparisons and tests, as in {@code not x is defined}. */
  private @Nullable AstNode not(boolean required) throws ScanException, ParseException {
    if (getToken().getSymbol() != Symbol.NOT) {
      return eq(required);
    }
    consumeToken();
    return createAstUnary(not(true), AstUnary.NOT);
  }

  /** Values of different types are unequal, and are not converted. */
  @Override
  protected @Nullable AstNode eq(boolean required) throws ScanException, ParseException {
    AstNode node = cmp(required);
    while (node != null && List.of(Symbol.EQ, Symbol.NE).contains(getToken().getSymbol())) {
      boolean negated = consumeToken().getSymbol() == Symbol.NE;
      node = createAstBinary(node, cmp(true), EQUALS);
      node = negated ? createAstUnary(node, AstUnary.NOT) : node;
    }
    return node;
  }

  /** None is a value, which differs from what is undefined. */
  @Override
  protected @Nullable AstNode nonliteral() throws ScanException, ParseException {
    if (getToken().getSymbol() == Symbol.IDENTIFIER && getToken().getImage().matches("[nN]one")) {
      consumeToken();
      return createAstUnary(new AstNull(), (_, _, _) -> PythonValues.NONE);
    }
    return super.nonliteral();
  }

  /** Strings that stand side by side are one. */
  @Override
  protected @Nullable AstNode literal() throws ScanException, ParseException {
    if (getToken().getSymbol() != Symbol.STRING) {
      return super.literal();
    }
    var text = new StringBuilder();
    while (getToken().getSymbol() == Symbol.STRING) {
      text.append(consumeToken().getImage());
    }
    return new AstString(text.toString());
  }
}

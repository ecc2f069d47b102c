package trellis.kernels.cpu.formula;

import java.lang.classfile.CodeBuilder;
import java.lang.classfile.Opcode;
import java.lang.classfile.TypeKind;
import java.lang.constant.ClassDesc;
import java.lang.constant.MethodTypeDesc;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import jdk.incubator.vector.FloatVector;
import jdk.incubator.vector.VectorOperators;
import jdk.incubator.vector.VectorSpecies;
import trellis.kernels.cpu.vector.Simd;

/** Writes a method's bytecode as calls of the Vector API, with each result in a local variable. */
final class VectorCode {
  /** A local variable. */
  record Local(int slot, Class<?> type) {}

  private record Call(Class<?> owner, String name, List<Class<?>> arguments) {}

  private static final Map<Call, Method> METHODS = new ConcurrentHashMap<>();

  private final CodeBuilder code;
  private final Map<Float, Local> constants = new HashMap<>();
  private final Local species;

  VectorCode(CodeBuilder code) {
    this.code = code;
    species = field(Simd.class, "FLOATS");
  }

  Local species() {
    return species;
  }

  Local parameter(int number, Class<?> type) {
    return new Local(code.parameterSlot(number), type);
  }

  /** A vector with a number in every lane. Its first use must run before all others. */
  Local constant(float value) {
    return constants.computeIfAbsent(value, _ -> broadcast(value));
  }

  /** A vector with a number, or a local float, in every lane. */
  Local broadcast(Object value) {
    return call(FloatVector.class, "broadcast", species, value);
  }

  /** One of the {@link VectorOperators}. */
  Local operator(String name) {
    return field(VectorOperators.class, name);
  }

  Local field(Class<?> owner, String name) {
    try {
      Class<?> type = owner.getDeclaredField(name).getType();
      code.getstatic(describe(owner), name, describe(type));
      return keep(type);
    } catch (NoSuchFieldException e) {
      throw new LinkageError("there is no " + name, e);
    }
  }

  /** Calls a method of a local, or a static one of a class, with locals, ints and floats. */
  Local call(Object target, String name, Object... arguments) {
    Class<?> owner = target instanceof Class<?> type ? type : typeOf(target);
    List<Class<?>> types = new ArrayList<>();
    if (target instanceof Local) {
      push(target);
    }
    for (Object argument : arguments) {
      types.add(typeOf(argument));
      push(argument);
    }
    Method method = METHODS.computeIfAbsent(new Call(owner, name, types), VectorCode::find);
    MethodTypeDesc descriptor =
        MethodType.methodType(method.getReturnType(), method.getParameterTypes())
            .describeConstable()
            .orElseThrow();
    Opcode invoke =
        Modifier.isStatic(method.getModifiers())
            ? Opcode.INVOKESTATIC
            : owner == VectorSpecies.class ? Opcode.INVOKEINTERFACE : Opcode.INVOKEVIRTUAL;
    code.invoke(invoke, describe(owner), name, descriptor, owner.isInterface());
    return keep(method.getReturnType());
  }

  private static Method find(Call call) {
    List<Class<?>> given = call.arguments();
    return Arrays.stream(call.owner().getMethods())
        .filter(m -> m.getName().equals(call.name()))
        .filter(m -> m.getParameterCount() == given.size())
        .filter(
            m ->
                IntStream.range(0, given.size())
                    .allMatch(i -> m.getParameterTypes()[i].isAssignableFrom(given.get(i))))
        .reduce((a, b) -> a.getReturnType().isAssignableFrom(b.getReturnType()) ? b : a)
        .orElseThrow(() -> new LinkageError("there is no " + call));
  }

  /** Applies an instruction, such as {@code CodeBuilder::iadd}, to some operands. */
  Local compute(Class<?> type, Consumer<CodeBuilder> instruction, Object... operands) {
    Arrays.stream(operands).forEach(this::push);
    instruction.accept(code);
    return keep(type);
  }

  Local plus(Object a, Object b) {
    return compute(int.class, CodeBuilder::iadd, a, b);
  }

  Local element(Local array, Object index) {
    Class<?> type = array.type().getComponentType();
    return compute(type, c -> c.arrayLoad(TypeKind.from(type)), array, index);
  }

  /** A new variable, for {@link #assign}. */
  Local variable(Object first) {
    return compute(typeOf(first), _ -> {}, first);
  }

  void assign(Local variable, Object value) {
    push(value);
    code.storeLocal(TypeKind.from(variable.type()), variable.slot());
  }

  /** {@code for (int i = 0; i < end; i += step) body(i)}. */
  void loop(Local end, int step, Consumer<Local> body) {
    Local i = variable(0);
    var test = code.newBoundLabel();
    var done = code.newLabel();
    code.iload(i.slot()).iload(end.slot()).if_icmpge(done);
    body.accept(i);
    code.iinc(i.slot(), step).goto_(test).labelBinding(done);
  }

  private void push(Object value) {
    switch (value) {
      case Local local -> code.loadLocal(TypeKind.from(local.type()), local.slot());
      case Float number -> code.loadConstant(number.floatValue());
      default -> code.loadConstant(((Integer) value).intValue());
    }
  }

  /** Moves the top of the stack to a new local. */
  private Local keep(Class<?> type) {
    if (type == void.class) {
      return new Local(-1, type);
    }
    int slot = code.allocateLocal(TypeKind.from(type));
    code.storeLocal(TypeKind.from(type), slot);
    return new Local(slot, type);
  }

  private static Class<?> typeOf(Object value) {
    return value instanceof Local local
        ? local.type()
        : value instanceof Float ? float.class : int.class;
  }

  static ClassDesc describe(Class<?> type) {
    return type.describeConstable().orElseThrow();
  }
}

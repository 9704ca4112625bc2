using System;
using System.Collections;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;
using System.Reflection;
using Newtonsoft.Json;
using Newtonsoft.Json.Linq;
using Newtonsoft.Json.Serialization;

namespace Matchbus.Serialization
{
    /// <summary>Gives each type the converter that it needs, once.</summary>
    sealed class ContractResolver : DefaultContractResolver
    {
        protected override JsonConverter ResolveContractConverter(Type type)
        {
            var plain = Nullable.GetUnderlyingType(type) ?? type;
            if (plain.IsDefined(typeof(UnionAttribute), false)) return new UnionConverter(plain);
            if (plain.IsDefined(typeof(SpellingAttribute), false)) return new EnumConverter(plain);
            if (plain.IsDefined(typeof(ArrayLikeAttribute), false)) return new ArrayConverter(plain);
            if (plain == typeof(long)) return new LongConverter();
            if (plain.GenericTypeArguments.FirstOrDefault() == typeof(long) && plain.GetGenericTypeDefinition() == typeof(Dictionary<,>))
                return new LongKeysConverter(plain);
            return base.ResolveContractConverter(type);
        }
    }

    abstract class Converter : JsonConverter
    {
        public override bool CanConvert(Type type) => true;

        public override object ReadJson(JsonReader reader, Type type, object old, JsonSerializer serializer) =>
            reader.TokenType == JsonToken.Null ? null : Read(JToken.ReadFrom(reader), serializer);

        protected abstract object Read(JToken token, JsonSerializer serializer);
    }

    /// <summary>Reads an integer of 2^63 or more as the <c>long</c> with the same 64 bits.</summary>
    sealed class LongConverter : JsonConverter
    {
        public override bool CanWrite => false;

        public override bool CanConvert(Type type) => true;

        public override object ReadJson(JsonReader reader, Type type, object old, JsonSerializer serializer)
        {
            if (reader.Value is long || reader.TokenType == JsonToken.Null) return reader.Value;
            if (reader.TokenType != JsonToken.Integer) return (long)JToken.ReadFrom(reader);
            return Wrap(Convert.ToString(reader.Value, CultureInfo.InvariantCulture));
        }

        public override void WriteJson(JsonWriter writer, object value, JsonSerializer serializer) { }

        public static long Wrap(string digits) =>
            long.TryParse(digits, NumberStyles.Integer, CultureInfo.InvariantCulture, out long number)
                ? number
                : unchecked((long)ulong.Parse(digits, CultureInfo.InvariantCulture));
    }

    /// <summary>Json.NET asks no converter for a key.</summary>
    sealed class LongKeysConverter : Converter
    {
        readonly Type type;

        public LongKeysConverter(Type type) { this.type = type; }

        public override bool CanWrite => false;

        protected override object Read(JToken token, JsonSerializer serializer)
        {
            var items = (IDictionary)Activator.CreateInstance(type);
            foreach (var pair in (JObject)token)
                items[LongConverter.Wrap(pair.Key)] = pair.Value.ToObject(type.GenericTypeArguments[1], serializer);
            return items;
        }

        public override void WriteJson(JsonWriter writer, object value, JsonSerializer serializer) { }
    }

    /// <summary>Reads a case that a newer server has added as null.</summary>
    sealed class UnionConverter : Converter
    {
        readonly string tagKey;
        readonly Dictionary<string, Type> cases;

        public UnionConverter(Type union)
        {
            tagKey = union.GetCustomAttribute<UnionAttribute>().TagKey;
            cases = union.GetCustomAttributes<CaseAttribute>().ToDictionary(c => c.Tag, c => c.Type);
        }

        protected override object Read(JToken token, JsonSerializer serializer)
        {
            var tag = (string)(token is JArray ? token.First : token[tagKey]);
            return cases.TryGetValue(tag ?? "", out Type type) ? token.ToObject(type, serializer) : null;
        }

        public override void WriteJson(JsonWriter writer, object value, JsonSerializer serializer) =>
            serializer.Serialize(writer, value);
    }

    /// <summary>Reads a value that a newer server has added as -1.</summary>
    sealed class EnumConverter : Converter
    {
        readonly Type type;
        readonly string[] values;

        public EnumConverter(Type type)
        {
            this.type = type;
            values = type.GetCustomAttribute<SpellingAttribute>().Values;
        }

        protected override object Read(JToken token, JsonSerializer serializer) =>
            Enum.ToObject(type, Array.IndexOf(values, (string)token));

        public override void WriteJson(JsonWriter writer, object value, JsonSerializer serializer) =>
            writer.WriteValue(values.ElementAtOrDefault(Convert.ToInt32(value)));
    }

    sealed class ArrayConverter : Converter
    {
        readonly Type type;
        readonly string[] keys;

        public ArrayConverter(Type type)
        {
            this.type = type;
            keys = type.GetCustomAttribute<ArrayLikeAttribute>().Keys;
        }

        protected override object Read(JToken token, JsonSerializer serializer)
        {
            var value = Activator.CreateInstance(type, nonPublic: true);
            var items = (JArray)token;
            for (var index = 0; index < Math.Min(keys.Length, items.Count); index++)
            {
                var field = Field(keys[index], serializer);
                field.ValueProvider.SetValue(value, items[index].ToObject(field.PropertyType, serializer));
            }
            return value;
        }

        public override void WriteJson(JsonWriter writer, object value, JsonSerializer serializer)
        {
            writer.WriteStartArray();
            foreach (var field in keys.Select(key => Field(key, serializer)))
            {
                var item = field.ValueProvider.GetValue(value);
                if (item == null && field.NullValueHandling == NullValueHandling.Ignore) break;
                serializer.Serialize(writer, item);
            }
            writer.WriteEndArray();
        }

        JsonProperty Field(string key, JsonSerializer serializer) =>
            ((JsonObjectContract)serializer.ContractResolver.ResolveContract(type)).Properties[key];
    }
}

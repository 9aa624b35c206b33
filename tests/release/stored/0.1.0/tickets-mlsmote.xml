<?xml version="1.0" encoding="utf-8"?>
<labels xmlns="http://mulan.sourceforge.net/labels">
<label name="login"></label>
<label name="billing"></label>
<label name="delivery"></label>
<label name="refund"></label>
<label name="privacy"></label>
<label name="accessibility"></label>
</labels>
